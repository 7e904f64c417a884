"""The parts of the page, as HTML. Every name in them is escaped."""

import zlib
from collections.abc import Mapping
from html import escape
from pathlib import Path

from mario.base.console import duration
from mario.envs.smb.targets import STAGES, file_stem
from mario.evaluation.video import comment_of
from mario.web import charts
from mario.web.levels import level_picture
from mario.web.runs import Run

Colours = Mapping[str, str]  # by the runs' names

# Each column, and whether only a wide screen has room for it.
COLUMNS = {
    "run": False,
    "state": False,
    "latest check": False,
    "steps": True,
    "steps/s": True,
    "time": True,
    "time left": True,
}
CURVES = {
    "mean_x": ("Distance", "How far right training episodes got, in pixels."),
    "clear_rate": ("Clear rate", "The share of the last 100 training episodes that cleared."),
    "mean_score": ("Score", "The sum of rewards in a training episode."),
    "entropy": ("Entropy", "How much the policy still explores. At 0 it never does."),
    "value_loss": ("Value loss", "The critic's error. It rises as new ground is reached."),
    "kl": ("KL divergence", "How far one update moves the policy."),
    "steps_per_second": ("Speed", "Steps a second, with checks and saves counted in."),
}


def heading(title: str, meaning: str) -> str:
    return f'<h2>{title}</h2><p class="meaning">{meaning}</p>'


def title(folder: Path) -> str:
    return f"<h1>Training runs</h1><p>in <code>{_as_text(folder.absolute())}</code></p>"


def overview(runs: list[Run], chosen: list[Run], colours: Colours, folder: Path) -> str:
    if not runs:
        return f"<p>No runs in {_as_text(folder)} yet. Start one with <code>mario train</code>.</p>"

    def row(tag: str, cells: list[str]) -> str:
        pairs = zip(cells, COLUMNS.values(), strict=True)
        return "".join(f'<{tag} class="{"wide" * wide}">{cell}</{tag}>' for cell, wide in pairs)

    rows = [f"<tr>{row('th', list(COLUMNS))}</tr>"]
    for run in runs:
        name = f'{charts.swatch(colours[run.name])}<a href="?run={run.key}">{escape(run.name)}</a>'
        cells = row("td", [name, *map(escape, _cells(run))])
        rows.append(f'<tr class="{"chosen" * (run in chosen)}">{cells}</tr>')
    return heading("Runs", "Click one to see it alone.") + f"<table>{''.join(rows)}</table>"


def stage_grid(runs: list[Run], first: Run | None) -> str:
    """Of the first chosen run if that is one network, and else of each stage's most recent run."""
    if first and first.stage_rates:
        return _network_grid(first)
    by_stem, cells = {run.metrics.stem: run for run in reversed(runs)}, []
    for stage in STAGES:
        if (run := by_stem.get(file_stem(stage))) is None:
            cells.append(f"<div><b>{stage}</b><br>&nbsp;</div>")
            continue
        kind, words = ("cleared", "clear") if run.cleared else ("begun", "begun")
        if sticky := run.checks.get("sticky"):
            words = f"{sticky.clear_rate or 0:.0%}"
        cells.append(f'<a class="{kind}" href="?run={run.key}"><b>{stage}</b><br>{words}</a>')
    meaning = "Green once cleared, with the rate under sticky buttons. Click one to see its run."
    return heading("Stages", meaning) + f'<div class="stages">{"".join(cells)}</div>'


def _network_grid(run: Run) -> str:
    cells, lost_in = [], (run.games and run.games.lost_in) or {}
    for stage in STAGES:
        rate, lost = run.stage_rates.get(stage), lost_in.get(stage)
        kind = "" if rate is None else "cleared" if rate >= 0.7 else "begun"
        words = "&nbsp;" if rate is None else f"{rate:.0%}"
        words += f"<br>{f'{lost} lost' if lost else '&nbsp;'}" * bool(run.games)
        cells.append(f'<div class="{kind}"><b>{stage}</b><br>{words}</div>')
    meaning = "Its clear rate in the latest check, green from 70%."
    if run.games:
        meaning += (
            f" It won {run.games.clear_rate or 0:.0%} of whole games, and lost the others here."
        )
    return (
        heading(f"Stages of {escape(run.name)}", meaning)
        + f'<div class="stages">{"".join(cells)}</div>'
    )


def curves(runs: list[Run], colours: Colours) -> str:
    figures = []
    for figure, words in CURVES.items():
        if found := {run.name: points for run in runs if (points := run.curve(figure))}:
            figures.append(
                f'<div id="{figure}">{heading(*words)}{charts.line_chart(found, colours)}</div>'
            )
    return f'<div class="curves">{"".join(figures)}</div>'


def level_of(run: Run) -> str | None:
    """A run's target. Before its first check names that, a stage is known by the run's file."""
    stem = run.metrics.stem
    return run.target or next((stage for stage in STAGES if file_stem(stage) == stem), None)


def ends(run: Run | None) -> str:
    if run is None or not run.ends or run.stage_rates:  # one network's are of many stages
        return ""
    found = level_picture(level_of(run))
    picture, width = (f"level/{run.key}?v={zlib.crc32(found[0])}", found[1]) if found else (None, 0)
    words = f"Where {escape(run.name)} ends", "Recent training episodes, by x. Taller means more."
    level = charts.ends_on_level(run.ends, picture, width)
    return f'{heading(*words)}<div class="level">{level}</div>'


def media(run: Run | None, videos: Path) -> str:
    if run is None:
        return ""
    parts = [f"<h2>{escape(run.name)}</h2>"]
    if video := latest_video(run, videos):
        source = f"video/{run.key}?written={video.stat().st_mtime_ns}"
        parts.append(f'<video src="{source}" controls muted playsinline></video>')
        if credit := comment_of(video):  # it may be of another policy than this run's
            parts.append(f"<p>Played by {escape(credit)}</p>")
    else:
        parts.append("<p>No video yet. Record one with <code>mario eval</code>.</p>")
    if path := run.checkpoint:
        name = _as_text(Path(path.name))
        parts.append(f'<p><a href="checkpoint/{run.key}" download>Download {name}</a></p>')
    return "".join(parts)


def _as_text(path: Path) -> str:
    return escape(bytes(path).decode(errors="replace"))


def latest_video(run: Run, videos: Path) -> Path | None:
    paths = [folder / f"{run.metrics.stem}.mp4" for folder in (run.metrics.parent, videos)]
    paths += [videos / "mario_game.mp4"] * bool(run.stage_rates)
    return max(filter(Path.is_file, paths), key=lambda path: path.stat().st_mtime, default=None)


def _cells(run: Run) -> list[str]:
    check = max(run.checks.values(), key=lambda row: (row.step, row.seconds), default=None)
    row, found = run.latest or check, "-"
    assert row is not None
    if check is not None:
        in_mario = check.mean_x is not None
        figure = f"{check.clear_rate or 0:.0%}" if in_mario else f"{check.mean_score or 0:.1f}"
        found = f"{figure}, {check.protocol}"
    left = row.seconds_left if run.live else None
    return [
        run.state,
        found,
        f"{row.step:,}",
        f"{row.steps_per_second or 0:,.0f}",
        duration(row.seconds),
        "-" if left is None else f"at most {duration(left)}",
    ]
