"""The generalist's clear rates, under `varied`: `python -m benchmarks.generalist`."""

from pathlib import Path

import tyro

import mario
from benchmarks.processes import GENERALIST
from mario.evaluation.results import stage_table

# Each set's target, and the episodes of each of its levels.
SETS = {
    "generated": ("gen:0..199", 5),
    "real": ("all", 100),
    "lost": ("lost:all", 50),
}


def main(checkpoint: Path = GENERALIST, sets: tuple[str, ...] = tuple(SETS)) -> None:
    print("| levels | episodes | cleared | 95% interval | levels cleared at least once |")
    print("|---|---|---|---|---|")
    tables = []
    for target, episodes in (SETS[name] for name in sets):
        result = mario.evaluate(
            checkpoint, target=target, protocol="varied", episodes=episodes, no_video=True
        )
        rates, (low, high) = result.stage_rates, result.interval
        print(
            f"| `{target}` | {len(result.episodes):,} | {result.clear_rate:.1%} "
            f"| {low:.1%} to {high:.1%} | {sum(map(bool, rates.values()))} of {len(rates)} |",
            flush=True,
        )
        if not target.startswith("gen"):
            tables.append(stage_table(rates))
    for table in tables:
        print(f"\n```\n{table}\n```")


if __name__ == "__main__":
    tyro.cli(main)
