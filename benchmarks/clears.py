"""Steps and time for a fresh run to meet its goal: `python -m benchmarks.clears`."""

from statistics import median

import tyro

from benchmarks.processes import run_json, scratch_run
from mario.config.settings import GuideName
from mario.envs.smb.targets import STAGES


def main(
    stage: str = "1-1",
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    guide: GuideName = "auto",
    until: tuple[str, ...] = ("clear",),
) -> None:
    """The stage may be `all`. With several goals, each is a command that carries the run on.

    Times are the whole commands', with start-up and evaluation.
    """
    print("| stage | seed | solved by | PPO updates | steps | search steps | seconds |")
    print("|---|---|---|---|---|---|---|")
    rows = []
    for name in STAGES if stage == "all" else [stage]:
        for seed in seeds:
            flags = name, "--seed", seed, "--guide", guide, "--device", "cpu"
            with scratch_run() as train:
                runs = [run_json("-m", "mario", *train, *flags, "--until", each) for each in until]
            last, seconds = runs[-1], sum(run["wall_seconds"] for run in runs)
            rows.append(
                [last["solved"], last["updates"], last["steps"], last["search_steps"], seconds]
            )
            _print_row(
                f"{name} | {seed} | {last['method'] if last['solved'] else '-'}", *rows[-1][1:]
            )
    solved, *figures = zip(*rows, strict=True)
    _print_row(f"median | | {sum(solved)} of {len(solved)}", *map(median, figures))


def _print_row(start: str, *figures: float) -> None:
    print(f"| {start} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
