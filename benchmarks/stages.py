"""The 32 shipped policies' costs, rates and whole games: `python -m benchmarks.stages`."""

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
from benchmarks.processes import SHIPPED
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


def main(folder: Path = SHIPPED) -> None:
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
    print(*lines, sep="\n")
    print(f"\n| protocol | where {GAMES} whole games ended | won |\n|---|---|---|\n{runs}")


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
