"""Write docs/stages.md from the shipped policies: `python -m benchmarks.stages`."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import tyro

import mario
from benchmarks.processes import ROOT, SHIPPED, hardware
from mario.agent import checkpoint
from mario.base.cores import usable_cores
from mario.envs.smb.targets import STAGES
from mario.evaluation.results import EvalResult
from mario.recipes.finding import stage_policies

EPISODES, REFERENCE_EPISODES, GAMES = 100, 10, 20
COLUMNS = {
    "steps": ",.0f",
    "search steps": ",.0f",
    "minutes": ".1f",
    "`fixed`": ".0%",
    "`delayed`": ".0%",
    "`sticky`": ".0%",
    "`delayed` on nes-py": ".0%",
}
PAGE = """\
# Every stage

    python -m benchmarks.stages      # writes this page, from the shipped policies

Measured on {hardware}. [Guided training](guide.md) has the recipe and the commands that
made the policies.

Steps and minutes are all that a stage's run spent, on one core, with its search and its checks. The
rates are of greedy episodes from the true start: one under `fixed`, {episodes} under `delayed` and
`sticky`, and {reference} on nes-py. Their seeds are ones that training and its checks never use.
`delayed` has only 31 different starts, all of which training meets, so `sticky` is the harder test.

{table}

## The whole game

    mario eval --target game checkpoints/shipped --protocol sticky --episodes {games}

Each of {games} games begins at 1-1 with three lives, and each stage is played by its own policy.

| protocol | the stage in which games ended, and how many | won |
|---|---|---|
{runs}
"""


def main(folder: Path = SHIPPED, page: Path = ROOT / "docs" / "stages.md") -> None:
    with ProcessPoolExecutor(
        usable_cores(), get_context("spawn"), torch.set_num_threads, (1,)
    ) as pool:
        rows = dict(zip(STAGES, pool.map(partial(_figures, folder), STAGES), strict=True))
        runs = "\n".join(pool.map(partial(_games, folder), ("delayed", "sticky")))
    rows["mean"] = [fmean(column) for column in zip(*rows.values(), strict=True)]
    lines = [f"| stage | {' | '.join(COLUMNS)} |", "|---" * (len(COLUMNS) + 1) + "|"]
    lines += [
        f"| {name} | {' | '.join(map(format, row, COLUMNS.values()))} |"
        for name, row in rows.items()
    ]
    counts = {"episodes": EPISODES, "reference": REFERENCE_EPISODES, "games": GAMES}
    page.write_text(PAGE.format(hardware=hardware(), table="\n".join(lines), runs=runs, **counts))


def _play(path: Path, protocol: str, episodes: int, **flags: Any) -> EvalResult:
    flags |= {"no_video": True, "device": "cpu"}
    return mario.evaluate(path, protocol=protocol, episodes=episodes, **flags)


def _figures(folder: Path, stage: str) -> list[float]:
    path = stage_policies(folder, stage)[stage]
    stored = checkpoint.read(path)
    results = (
        _play(path, "fixed", 1),
        _play(path, "delayed", EPISODES),
        _play(path, "sticky", EPISODES),
        _play(path, "delayed", REFERENCE_EPISODES, emulator="nes-py"),
    )
    spent = stored.counters.steps, stored.counters.search_steps, stored.counters.seconds / 60
    return [*spent, *(result.clear_rate for result in results)]


def _games(folder: Path, protocol: str) -> str:
    games = _play(folder, protocol, GAMES, target="game").episodes
    ends = sorted(Counter(str(game.stage) for game in games).items())
    places = ", ".join(f"{stage}: {count}" for stage, count in ends)
    return f"| `{protocol}` | {places} | {sum(game.cleared for game in games)} |"


if __name__ == "__main__":
    tyro.cli(main)
