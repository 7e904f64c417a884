"""Time to a 90% player, with one core and with two workers: `python -m benchmarks.workers`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import tyro

from benchmarks.processes import hardware, train

MOST_STEPS = 8_192_000


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """For the commands that are started inside. Linux only."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def main(
    stages: tuple[str, ...] = ("1-1", "2-3"), seeds: tuple[int, ...] = (0, 1, 2, 3, 4)
) -> None:
    """Each pair is two whole commands, one after the other. Keep the machine idle."""
    print(f"On {hardware()}\n\n| stage | seed | one core | two workers | ratio of times |")
    print("|---|---|---|---|---|")
    for stage in stages:
        ratios = []
        for seed in seeds:
            runs = []
            for count in (1, 2):
                print(f"{stage}, seed {seed}, on {count}", file=sys.stderr)
                flags = "--until", 0.9, "--steps", MOST_STEPS, "--seed", seed, "--device", "cpu"
                with _on_cores(count):
                    runs.append(train(stage, "--guide", "search", *flags, "--workers", count))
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
