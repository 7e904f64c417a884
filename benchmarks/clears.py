"""Steps and time for a fresh run to meet its goal: `python -m benchmarks.clears`."""

from statistics import median

import tyro

from benchmarks.processes import hardware, train
from mario.config.settings import GuideName
from mario.envs.smb.targets import STAGES


def main(
    stage: str = "1-1",
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    guide: GuideName = "none",
    until: str = "clear",
    steps: int = 2_000_000,
) -> None:
    """The stage may be `all`. Times are the whole command's, with start-up and evaluation."""
    print(f"Guide {guide}, until {until}, on {hardware()}\n")
    print("| stage | seed | solved | steps | search steps | seconds |\n|---|---|---|---|---|---|")
    flags = "--guide", guide, "--until", until, "--steps", steps, "--device", "cpu"
    rows = []
    for name in STAGES if stage == "all" else [stage]:
        for seed in seeds:
            run = train(name, "--seed", seed, *flags)
            rows.append([run[key] for key in ("solved", "steps", "search_steps", "wall_seconds")])
            _print_row(f"{name} | {seed} | {'yes' if run['solved'] else 'no'}", *rows[-1][1:])
    solved, *figures = zip(*rows, strict=True)
    _print_row(f"median | | {sum(solved)} of {len(solved)}", *map(median, figures))


def _print_row(start: str, *figures: float) -> None:
    print(f"| {start} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
