"""The table of runs and groups."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from mario.base.console import duration
from mario.base.resampling import interquartile_mean
from mario.training.series import Source
from mario.web.entries import Entry
from mario.web.markup import address_of, as_text, command, heading, swatch
from mario.web.runs import Check, Run

# Each column, and the width of table from which style.css shows it.
COLUMNS = {
    "run": "narrow",
    "state": "narrow",
    "latest check": "narrow",
    "steps": "medium",
    "steps/s": "wide",
    "time": "medium",
    "time left": "medium",
}


def table(
    entries: Sequence[Entry], chosen: Sequence[Entry], colours: Mapping[str, str], folder: Path
) -> str:
    """A group lists its runs while it or one of them is chosen. Only what is drawn has a colour."""
    if not entries:
        start = command("train", "--out", folder)
        return f"<p>No runs in {as_text(folder)} yet. Start one with {start}.</p>"

    def row(tag: str, cells: list[str], kind: str = "") -> str:
        pairs = zip(cells, COLUMNS.values(), strict=True)
        inside = "".join(f'<{tag} class="{width}">{cell}</{tag}>' for cell, width in pairs)
        return f'<tr class="{kind}">{inside}</tr>'

    def entry_row(entry: Entry, label: str, kind: str) -> str:
        words = re.sub("[/,=]", r"\g<0><wbr>", escape(label))
        link = f'<a href="{address_of(entry.name)}">{words}</a>'
        name = f"<span>{swatch(colours.get(entry.name))}{link}</span>"
        return row("td", [name, *_cells(entry.runs)], kind)

    rows = [row("th", list(COLUMNS))]
    for entry in entries:
        rows.append(entry_row(entry, entry.name, "group" if entry.members else ""))
        if any(each in chosen for each in (entry, *entry.members)):
            seeds = zip(entry.members, entry.seeds, strict=True)
            rows += [entry_row(member, f"seed {seed}", "member") for member, seed in seeds]
    meaning = "Click one to see it alone."
    if any(entry.members for entry in entries):
        meaning += " Runs that differ only by seed are a group, in bold."
    return f"{heading('Runs', meaning)}<table>{''.join(rows)}</table>"


def _cells(runs: Sequence[Run]) -> list[str]:
    """A group's steps, speed and time are the sums of its runs'."""
    latest = [max([run.latest, *run.checks.values()], key=lambda row: row.seconds) for run in runs]
    running = [run.latest for run in runs if run.live]
    left = max((update.seconds_left or 0 for update in running), default=0)
    speed = sum(update.steps_per_second for update in running or [runs[0].latest])
    cells = [
        _state(runs),
        _checks(runs),
        f"{sum(row.step for row in latest):,}",
        f"{speed:,.0f}" if speed and (running or len(runs) == 1) else "-",
        duration(sum(row.seconds for row in latest)),
        f"≤ {duration(left)}" if left else "-",
    ]
    return [escape(cell).replace("\n", "<br>") for cell in cells]


def _state(runs: Sequence[Run]) -> str:
    run, *others = runs
    if others:
        states = Counter("training" if each.live else each.state for each in runs)
        return "\n".join(f"{count} {state}" for state, count in states.most_common())
    if run.activity and run.activity.search_steps:
        return f"{run.state}, step {run.activity.search_steps:,}"
    return f"{run.state} by imitation" if run.imitated and run.state == "solved" else run.state


def _checks(runs: Sequence[Run]) -> str:
    """A line for each kind of check."""
    kinds: dict[Source, list[Check]] = {}
    for run in runs:
        for source, check in run.latest_checks().items():
            kinds.setdefault(source, []).append(check)
    return "\n".join(_result(source, checks) for source, checks in kinds.items()) or "-"


def _result(source: Source, checks: list[Check]) -> str:
    check, kind = checks[0], source.group or source.protocol
    if check.mean_x is None:
        score = f"score {interquartile_mean([each.mean_score for each in checks]):,.1f}"
        return f"{score} {source.group}" if source.group else score
    if source == Source("fixed") and check.episodes == 1:  # the only episode that there is
        if len(checks) > 1:
            return f"{sum(each.clear_rate == 1 for each in checks)} of {len(checks)} clear"
        return "clear" if check.clear_rate == 1 else f"fails at {check.mean_x:,.0f}"
    return f"{interquartile_mean([each.clear_rate for each in checks]):.0%} {kind}"
