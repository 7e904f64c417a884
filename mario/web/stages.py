"""Grids of stages and levels: how far each one's own runs have got, and how one network does."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import PurePath
from typing import NamedTuple

from mario.envs.smb.targets import LOST, LOST_STAGES, STAGES, is_level, is_stage
from mario.training.series import Source
from mario.web.markup import address_of, heading
from mario.web.runs import Run

GAMES = {"Super Mario Bros.": STAGES, "The Lost Levels": LOST_STAGES}
GOOD_RATE = 0.7
MOST_SPELT_OUT = 48  # levels, past which each cell has room only for a number


class Cell(NamedTuple):
    cleared: bool
    lines: list[str]
    address: str | None = None


def stages(runs: Sequence[Run]) -> str:
    """Each stage or level that has runs of its own is shown by the best of them."""
    tried = defaultdict(list)
    for run in runs:
        checked = [target for target, source in run.checks if not source.group]
        for target in filter(is_stage, dict.fromkeys([*checked, run.target or ""])):
            tried[target].append(run)
    if not tried:
        return ""
    meaning = (
        "Green once a run has cleared it, with its rate under sticky buttons. Click for the run."
    )
    cells = {target: _best_of(target, its_runs) for target, its_runs in tried.items()}
    return heading("Stages", meaning) + _grids(cells)


def network(run: Run | None) -> str:
    """The stages or levels of a run that plays several, and any that it is held out from."""
    checks, parts = run.latest_checks() if run else {}, []
    games = next((check for source, check in checks.items() if source.group == "whole games"), None)
    for source, check in checks.items():
        if run is None or not check.stages:
            continue
        cells = {}
        for name, rate in check.stages.items():
            lost = games.lost_in.get(name) if games else None
            cells[name] = Cell(rate >= GOOD_RATE, [f"{rate:.0%}", f"{lost} lost" if lost else ""])
        meaning = f"Clear rates at step {check.step:,} ({source}), green from {GOOD_RATE:.0%}."
        if games and not source.group:
            meaning += f" It won {games.clear_rate:.0%} of whole games, and lost the others here."
        title = f"Held out from {run.name}" if source.group else f"Stages of {run.name}"
        parts.append(heading(title, meaning) + _grids(cells))
    return "".join(parts)


def _best_of(target: str, runs: list[Run]) -> Cell:
    def sticky_rate(run: Run) -> float:
        check = run.checks.get((target, Source("sticky")))
        return check.clear_rate if check else 0

    best = max(runs, key=lambda run: (target in run.cleared, sticky_rate(run), run.modified))
    clears, rate = sum(target in run.cleared for run in runs), sticky_rate(best)
    words = "begun" if not clears else f"{rate:.0%}" if rate else "clear"
    count = f"{clears} of {len(runs)}" if len(runs) > 1 else ""
    return Cell(clears > 0, [words, count], address_of(best.name))


def _grids(cells: Mapping[str, Cell]) -> str:
    """All the stages of each game that has any of the cells, and then the levels."""
    grids = {}
    for game, names in GAMES.items():
        if cells.keys() & set(names):
            inside = (_cell(name, name.removeprefix(LOST), cells.get(name)) for name in names)
            grids[game] = f'<div class="grid stages">{"".join(inside)}</div>'
    levels = sorted(filter(is_level, cells), key=lambda name: (len(name), name))
    if len(levels) > MOST_SPELT_OUT:
        inside = (_cell(name, name.rpartition(":")[2], cells[name]) for name in levels)
        grids["Levels"] = f'<div class="grid levels many">{"".join(inside)}</div>'
    elif levels:
        inside = (_cell(name, PurePath(name).name, cells[name]) for name in levels)
        grids["Levels"] = f'<div class="grid levels">{"".join(inside)}</div>'
    parts = (f"<section><h3>{title}</h3>{grid}</section>" for title, grid in grids.items())
    return f'<div class="grids">{"".join(parts)}</div>'


def _cell(name: str, label: str, cell: Cell | None) -> str:
    if cell is None:
        return f"<a><b>{label}</b></a>"
    lines = "".join(f"<span>{line}</span>" for line in cell.lines if line)
    link = f' href="{cell.address}"' if cell.address else ""
    looks = (
        f'class="{"cleared" if cell.cleared else "begun"}" title="{escape(name)}: {cell.lines[0]}"'
    )
    return f"<a {looks}{link}><b>{escape(label)}</b>{lines}</a>"
