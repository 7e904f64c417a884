"""Search on every stage and seed: `python -m benchmarks.routes`."""

import tempfile
from statistics import median

import tyro

from benchmarks.processes import run_json
from mario.envs.smb.targets import STAGES


def main(seeds: tuple[int, ...] = (0, 1, 2)) -> None:
    """Steps include those spent on shortening."""
    print("| stage | solved | steps, by seed | route's steps, by seed |\n|---|---|---|---|")
    everything = []
    with tempfile.TemporaryDirectory() as folder:
        for stage in STAGES:
            flags = "--out", f"{folder}/route.json", "--json"
            runs = [run_json("-m", "mario", "search", stage, "--seed", s, *flags) for s in seeds]
            steps = " / ".join(f"{run['steps']:,}" for run in runs)
            lengths = " / ".join(str(run["route_steps"]) for run in runs)
            solved = sum(run["solved"] for run in runs)
            print(f"| {stage} | {solved} of {len(runs)} | {steps} | {lengths} |", flush=True)
            everything += runs
    print(f"\nSolved {sum(run['solved'] for run in everything)} of {len(everything)}.")
    for key in ("steps", "seconds", "peak_mb"):
        figures = [run[key] for run in everything]
        print(f"{key}: median {median(figures):,.1f}, most {max(figures):,.1f}")


if __name__ == "__main__":
    tyro.cli(main)
