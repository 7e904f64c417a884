"""The shipped network's rates and whole games: `python -m benchmarks.one_network`."""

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
from mario.base.cores import usable_cores
from mario.envs.smb.targets import STAGES

COLUMNS: dict[str, dict[str, Any]] = {
    "`varied`": {"protocol": "varied"},
    "`sticky`": {"protocol": "sticky"},
    "`hard`": {"protocol": "hard"},
    **{power: {"protocol": "varied", "power": power} for power in ("small", "big", "fire")},
}
GAME_PROTOCOLS = ("varied", "hard")


def main(network: Path = SHIPPED / "mario_all.pt", episodes: int = 100) -> None:
    with ProcessPoolExecutor(usable_cores(), get_context("spawn"), _one_thread) as pool:
        games = pool.map(partial(_games, network, episodes), GAME_PROTOCOLS)
        columns = list(pool.map(partial(_rates, network, episodes), COLUMNS.values()))
        print(f"| stage | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
        for stage in STAGES:
            print(f"| {stage} |", *(f"{rates[stage]:.0%} |" for rates in columns))
        print("| mean |", *(f"{fmean(rates.values()):.1%} |" for rates in columns))
        print("\n| protocol | won | mean stages cleared | most | where games ended |")
        print("|---|---|---|---|---|", *games, sep="\n")


def _one_thread() -> None:
    torch.set_num_threads(1)


def _rates(network: Path, episodes: int, flags: dict[str, Any]) -> dict[str, float]:
    played = mario.evaluate(network, target="all", episodes=episodes, no_video=True, **flags)
    return played.stage_rates


def _games(network: Path, episodes: int, protocol: str) -> str:
    flags: dict[str, Any] = {"target": "game", "protocol": protocol, "no_video": True}
    games = mario.evaluate(network, episodes=episodes, **flags).episodes
    stages = [game.stages_cleared or 0 for game in games]
    ends = Counter(game.stage for game in games if not game.cleared).most_common()
    places = ", ".join(f"{stage}: {count}" for stage, count in ends)
    won = f"{sum(game.cleared for game in games)} of {len(games)}"
    return f"| `{protocol}` | {won} | {fmean(stages):.1f} | {max(stages)} | {places} |"


if __name__ == "__main__":
    tyro.cli(main)
