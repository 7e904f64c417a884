"""Where a guided run's time goes: `python -m benchmarks.profile`."""

import tempfile
import time
from collections import defaultdict
from typing import Any

import tyro

import mario
from benchmarks.processes import hardware
from mario.base.openmp import spin_briefly

WHOLE = ("evaluating", "starting up", "searching and imitating")  # these keep their inner parts


def main(steps: int = 512_000) -> None:
    """Each moment is charged to the innermost part that is running."""
    spin_briefly()
    seconds: dict[str, float] = defaultdict(float)
    began = time.perf_counter()
    parts = _parts()
    seconds["importing"] = time.perf_counter() - began
    running = ["the rest"]

    def time_as(name: str, owner: type, method: str) -> None:
        original = getattr(owner, method)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            if running[-1] in WHOLE:
                return original(*arguments, **keywords)
            running.append(name.replace("*", running[-1]))
            start = time.perf_counter()
            try:
                return original(*arguments, **keywords)
            finally:
                spent = time.perf_counter() - start
                seconds[running.pop()] += spent
                seconds[running[-1]] -= spent

        setattr(owner, method, timed)

    for part in parts:
        time_as(*part)
    with tempfile.TemporaryDirectory() as out:
        mario.train(guide="search", out=out, steps=steps, until="never", device="cpu", workers=1)
    total = time.perf_counter() - began
    seconds["the rest"] += total - sum(seconds.values())
    print(f"{steps:,} steps in {total:.0f} seconds on {hardware()}\n\n| part | share |\n|---|---|")
    for name, spent in sorted(seconds.items(), key=lambda item: -item[1]):
        print(f"| {name} | {spent / total:.0%} |")


def _parts() -> list[tuple[str, type, str]]:
    from torch import Tensor

    from mario.algorithms.imitation import Imitation
    from mario.algorithms.ppo import PPO
    from mario.algorithms.rollout import EnvCollector
    from mario.models.policy import Policy
    from mario.nes.native import NativeConsole
    from mario.practice.env import Practice
    from mario.search.go_explore import Search
    from mario.training.logger import Logger
    from mario.training.runner import Runner
    from wrappers import PreviousAction

    return [
        ("starting up", Runner, "__init__"),
        ("searching and imitating", Search, "run"),
        ("searching and imitating", Imitation, "fit"),
        ("practice: starts and rewards", Practice, "step"),
        ("collecting", EnvCollector, "collect"),
        ("emulating", NativeConsole, "run"),
        ("drawing", NativeConsole, "window"),
        ("rules and wrappers", PreviousAction, "step"),
        ("updating", PPO, "update"),
        ("*: forward passes", Policy, "features"),
        ("*: backward passes", Tensor, "backward"),
        ("evaluating", Runner, "_measure"),
        ("saving and reporting", Runner, "_save"),
        ("saving and reporting", Logger, "update"),
        ("saving and reporting", Logger, "close"),
    ]


if __name__ == "__main__":
    tyro.cli(main)
