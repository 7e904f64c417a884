"""Whether the recipe is general, on a game that it was not tuned on.

`python -m benchmarks.lost_levels clears` or `transfer`
"""

import json
import zlib
from pathlib import Path
from typing import Any, Literal

import tyro

from benchmarks.processes import GENERALIST, run_json, scratch_run
from mario.envs.smb.targets import LOST_STAGES, Target

FOLDER = Path("checkpoints/lost_levels")
Start = Literal["nothing", "generalist"]
CHOSEN = ("lost:1-1", "lost:2-1", "lost:3-1", "lost:4-1")  # each world's first


def clears(folder: Path = FOLDER, steps: int = 3_000_000) -> None:
    """`mario train` on each stage, with no setting changed. A run is given up after `steps`."""
    print("| stage | solved by | steps | search steps | `sticky` rate |\n|---|---|---|---|---|")
    solved = 0
    for stage in LOST_STAGES:
        run = _once(folder / f"clear_{_stem(stage)}_{steps}.json", stage, "--steps", steps)
        solved += run["solved"]
        if "error" in run:
            print(f"| {stage} | not solved: {run['error']} | | | |", flush=True)
            continue
        how, rate = (run["method"], f"{run['sticky_rate']:.0%}") if run["solved"] else ("-", "")
        print(f"| {stage} | {how} | {run['steps']:,} | {run['search_steps']:,} | {rate} |")
    print(f"\n{solved} of {len(LOST_STAGES)} cleared")


def transfer(
    starts: tuple[Start, ...] = ("nothing", "generalist"),
    folder: Path = FOLDER,
    cap: int = 512_000,
    stages: tuple[str, ...] = CHOSEN,
    seeds: tuple[int, ...] = (0, 1, 2),
) -> None:
    """The policy's steps to 80% under `sticky`, from nothing and from the shipped generalist.

    Both have `--guide search`. The generalist has half of `cap`, since it should need half the
    steps. A run that is not there by then gives its rate, in brackets.
    """
    print("| stage | from |", *(f"seed {seed} |" for seed in seeds))
    print("|---" * (len(seeds) + 2) + "|")
    for stage in stages:
        for start in starts:
            cells = (_steps_to_goal(stage, start, seed, cap, folder) for seed in seeds)
            print(f"| {stage} | {start} |", *(f"{cell} |" for cell in cells), flush=True)


def _steps_to_goal(stage: str, start: Start, seed: int, cap: int, folder: Path) -> str:
    name, flags, earlier = str(start), list[object](), 0
    if start == "generalist":
        from mario.agent import checkpoint

        network, cap = GENERALIST, cap // 2
        name += f"_{zlib.crc32(network.read_bytes()):08x}"  # another network is another run
        flags, earlier = ["--resume", network], checkpoint.read(network).counters.steps
    flags += ["--guide", "search", "--seed", seed, "--until", 0.8, "--steps", earlier + cap]
    run = _once(folder / f"{name}_{_stem(stage)}_{seed}_{cap}.json", stage, *flags)
    if "error" in run:
        return "no route"
    return f"{run['steps'] - run['start_step']:,}" if run["solved"] else f"({run['last_rate']:.0%})"


def _once(result: Path, *arguments: object) -> dict[str, Any]:
    """A run's result, which is kept so that a benchmark that was stopped can carry on."""
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        result.write_text(json.dumps(_train(*arguments)))
    return json.loads(result.read_text())


def _train(*arguments: object) -> dict[str, Any]:
    with scratch_run() as command:
        try:
            run = run_json("-m", "mario", *command, *arguments, "--device", "cpu")
        except SystemExit as failure:
            last_line = str(failure).strip().splitlines()[-1]
            if "No route" not in last_line:
                raise
            return {"solved": False, "error": last_line}
        if not run["solved"]:
            flags = "--protocol", "sticky", "--episodes", 100, "--no-video", "--json"
            run["last_rate"] = run_json("-m", "mario", "eval", run["checkpoint"], *flags)[
                "clear_rate"
            ]
    return run


def _stem(stage: str) -> str:
    return Target.parse(stage).file_stem


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"clears": clears, "transfer": transfer})
