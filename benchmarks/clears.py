"""Steps and time to a plain-PPO clear, for each seed: `python -m benchmarks.clears`."""

from statistics import median

import tyro

from benchmarks.processes import hardware, train


def main(
    stage: str = "1-1", seeds: tuple[int, ...] = (0, 1, 2, 3, 4), steps: int = 2_000_000
) -> None:
    """Times are the whole command's: start-up, evaluation and saving included."""
    print(f"Stage {stage} on {hardware()}\n")
    print("| seed | cleared | steps | minutes | steps/s |\n|---|---|---|---|---|")
    rows = []
    for seed in seeds:
        run = train(stage, "--guide", "none", "--device", "cpu", "--seed", seed, "--steps", steps)
        rows.append(
            (run["solved"], run["steps"], run["wall_seconds"] / 60, run["steps_per_second"])
        )
        _print_row(str(seed), "yes" if run["solved"] else "no", *rows[-1][1:])
    solved, *figures = zip(*rows, strict=True)
    _print_row("median", f"{sum(solved)} of {len(solved)}", *map(median, figures))


def _print_row(seed: str, cleared: str, steps: float, minutes: float, speed: float) -> None:
    print(f"| {seed} | {cleared} | {steps:,.0f} | {minutes:.2f} | {speed:,.0f} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
