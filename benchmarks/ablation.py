"""What each part of guided training is worth: `python -m benchmarks.ablation`."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

import tyro

import mario
from mario.base.cores import usable_cores
from mario.envs.smb import views
from mario.models.threads import on_threads
from mario.nes import palette

EPISODES = 200
BRIGHT_GREENS = "observation: greens not dimmed"
# Each is the settings' tables, as a config file would give them.
CHANGES: dict[str, dict[str, Any]] = {
    "none: the recipe": {},
    "observation: the whole screen, not centred": {"env": {"view": "small"}},
    BRIGHT_GREENS: {},
    "observation: 1 past action, not 12": {"env": {"past_actions": 1}},
    "observation: 1 frame, not 2": {"env": {"stack": 1}},
    "network: no layer norm": {"network": {"layer_norm": False}},
    "teacher: 1 route, not 7": {"practice": {"routes": 1}},
    "starts: all from the true start": {"practice": {"true_starts": 1, "rewinds": 0}},
    "starts: no retries or rewinds": {"practice": {"retries": 0, "rewinds": 0}},
    "play: no greedy emulators": {"ppo": {"greedy": 0}},
    "schedule: no annealing": {"ppo": {"anneal_to": 1}},
}


def main(stage: str = "1-1", seeds: tuple[int, ...] = (0, 1), steps: int = 256_000) -> None:
    """Each run is one annealing of `steps`. Its last policy then plays under `sticky`."""
    print("| change | clear rate, by seed | mean |\n|---|---|---|")
    with ProcessPoolExecutor(usable_cores(), get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = {name: pool.map(partial(_rate, name, stage, steps), seeds) for name in CHANGES}
        for name, results in runs.items():
            rates = list(results)
            each = " / ".join(f"{rate:.0%}" for rate in rates)
            print(f"| {name} | {each} | {fmean(rates):.0%} |", flush=True)


def _rate(change: str, stage: str, steps: int, seed: int) -> float:
    if change == BRIGHT_GREENS:
        views.KEYED[:] = (views.KEYED > 0) * palette.RGB[:, :2].max(1)
    tables = CHANGES[change] | {"ppo": CHANGES[change].get("ppo", {}) | {"anneal_steps": steps}}
    with tempfile.TemporaryDirectory() as out, on_threads(1):
        mario.train(
            stage,
            guide="search",
            out=out,
            seed=seed,
            steps=steps,
            until="never",
            settings=tables,
        )
        (last,) = Path(out).glob("mario_?_?.pt")
        return mario.evaluate(last, protocol="sticky", episodes=EPISODES, no_video=True).clear_rate


if __name__ == "__main__":
    tyro.cli(main)
