"""A one-network run's checks and cost, from its files: `python -m benchmarks.one_network_curve`."""

from pathlib import Path

import tyro

from mario.agent import checkpoint
from mario.training.metrics import read_rows


def main(run: Path = Path("checkpoints/mario_all.pt")) -> None:
    checks = [row for row in read_rows(run.with_suffix(".jsonl")) if row["kind"] == "evaluation"]
    games = {row["step"]: row for row in checks if row["target"] == "game"}
    print("| steps | hours | episodes cleared | weakest stage | games won |\n|---|---|---|---|---|")
    for step, row in {row["step"]: row for row in checks if row["target"] == "all"}.items():
        stage, rate = min(row["stages"].items(), key=lambda item: item[1])
        played = games[step]["episodes"]
        print(
            f"| {step:,} | {row['seconds'] / 3600:.2f} | {row['clear_rate']:.1%} "
            f"| {stage}, {rate:.0%} | {games[step]['clear_rate'] * played:.0f} of {played} |"
        )
    spent = checkpoint.read(run).counters
    print(
        f"\nIn all it took {spent.seconds / 3600:.2f} hours, with {spent.search_steps:,} steps of "
        f"search and {spent.evaluation_steps:,} of checks beside those above."
    )


if __name__ == "__main__":
    tyro.cli(main)
