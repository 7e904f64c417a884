"""Time to a 90% player, with one core and with two workers: `python -m benchmarks.workers`."""

import sys
from contextlib import ExitStack
from statistics import median
from typing import Any

import tyro

from benchmarks.processes import hardware, scratch_run
from benchmarks.turns import Contender, in_turns

MOST_STEPS = 8_192_000
TURNS = {1: 1.0, 2: 0.67}  # seconds, by the number of workers, so that both end about together


def _pair(stage: str, seed: int) -> list[dict[str, Any]]:
    """The results of one core and of two workers, with the seconds of each whole command."""
    flags = "--guide", "search", "--until", 0.9, "--steps", MOST_STEPS, "--seed", seed
    with ExitStack() as stack:
        contenders = []
        for count, turn in TURNS.items():
            train = stack.enter_context(scratch_run())
            command = "-m", "mario", *train, stage, *flags, "--device", "cpu", "--workers", count
            contenders.append(Contender([command], turn=turn, cores=count))
        outcomes = in_turns(*contenders)
    return [each.results[0] | {"wall_seconds": each.seconds()} for each in outcomes]


def main(
    stages: tuple[str, ...] = ("1-1", "2-3"), seeds: tuple[int, ...] = (0, 1, 2, 3, 4)
) -> None:
    """Each pair is two whole commands, which take turns. Keep the machine idle."""
    print(f"On {hardware()}\n\n| stage | seed | one core | two workers | ratio of times |")
    print("|---|---|---|---|---|")
    for stage in stages:
        ratios = []
        for seed in seeds:
            print(f"{stage}, seed {seed}", file=sys.stderr)
            runs = _pair(stage, seed)
            ratios.append(runs[1]["wall_seconds"] / runs[0]["wall_seconds"])
            cells = [
                f"{run['wall_seconds']:.0f} s, {run['steps']:,} steps"
                + ", not reached" * (not run["solved"])
                for run in runs
            ]
            print(f"| {stage} | {seed} | {' | '.join(cells)} | {ratios[-1]:.2f} |", flush=True)
        print(f"| {stage} | median | | | {median(ratios):.2f} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
