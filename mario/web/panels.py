"""The parts of the page that are HTML. Every name in them is escaped."""

from html import escape
from pathlib import Path

from mario.base.console import duration
from mario.envs.smb.targets import STAGES, Target
from mario.web.runs import Run

CSS = """
.panel table { width: 100%; border-collapse: collapse; }
.panel th, .panel td { text-align: left; padding: 2px 12px 2px 0; border: 0; }
.panel tr { border: 0; }
.stages { display: grid; grid: repeat(4, auto) / auto-flow 1fr; gap: 4px; }
.stages div { padding: 4px; border-radius: 4px; text-align: center; background: #8882; }
.stages .begun { background: #f59e0b55; }
.stages .cleared { background: #22c55e66; }
"""
COLUMNS = ("run", "state", "steps", "steps/s", "time", "time left", "latest check")


def overview(runs: list[Run], folder: Path) -> str:
    if not runs:
        place = escape(bytes(folder).decode(errors="replace"))
        return f"<p>No runs in {place} yet. Start one with <code>mario train</code>.</p>"
    rows = ["".join(f"<th>{title}</th>" for title in COLUMNS)]
    rows += ["".join(f"<td>{escape(cell)}</td>" for cell in _cells(run)) for run in runs]
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def stage_grid(runs: list[Run]) -> str:
    """Each stage shows its most recent run: green once it has cleared, with its sticky rate."""
    by_stem, cells = {run.metrics.stem: run for run in reversed(runs)}, []
    for stage in STAGES:
        kind, words = "", "&nbsp;"
        if run := by_stem.get(Target.parse(stage).file_stem):
            kind, words = ("cleared", "cleared") if run.cleared else ("begun", "not yet")
            if sticky := run.checks.get("sticky"):
                words = f"{sticky.clear_rate or 0:.0%}"
        cells.append(f'<div class="{kind}"><b>{stage}</b><br>{words}</div>')
    return f'<div class="stages">{"".join(cells)}</div>'


def media(run: Run | None, videos: Path) -> str:
    if run is None:
        return ""
    parts = ["<p>No video yet. Record one with <code>mario eval</code>.</p>"]
    if video := latest_video(run, videos):
        source = f"video/{run.key}?written={video.stat().st_mtime_ns}"
        parts = [f'<video src="{source}" controls muted height="300" style="height:300px"></video>']
    if run.checkpoint:
        name = escape(bytes(run.checkpoint).decode(errors="replace").rpartition("/")[2])
        parts.append(f'<p><a href="checkpoint/{run.key}" download>Download {name}</a></p>')
    return "".join(parts)


def latest_video(run: Run, videos: Path) -> Path | None:
    paths = [folder / f"{run.metrics.stem}.mp4" for folder in (run.metrics.parent, videos)]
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
        run.name,
        row.phase or "training" if run.live else "stopped",
        f"{row.step:,}",
        f"{row.steps_per_second or 0:,.0f}",
        duration(row.seconds),
        "-" if left is None else f"at most {duration(left)}",
        found,
    ]
