"""One measurement of our own parts. `benchmarks.speed` runs each in a process of its own."""

import json
import os
import time
from collections.abc import Callable

import numpy as np
import tyro

from mario.envs.make import Emulation, make_env
from mario.presets import Settings


def keep_to(cores: int) -> None:
    """Linux only. Elsewhere the one-core rows use every core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def rate(work: Callable[[], object], seconds: float) -> float:
    """Calls a second, after a short warm-up."""
    for _ in range(5):
        work()
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        work()
        calls += 1
    return calls / elapsed


def report(steps_per_second: float) -> None:
    print(json.dumps({"steps_per_second": steps_per_second}))


def emulator(name: str, cores: int, seconds: float = 3) -> None:
    """Random play of 1-1 in the default training environment, observations and resets included."""
    keep_to(cores)
    settings, generator = Settings(), np.random.default_rng(0)
    env = make_env("1-1", settings.env, Emulation(name), settings.num_envs)
    env.reset(seed=0)
    calls = rate(lambda: env.step(generator.integers(7, size=env.num_envs)), seconds)
    report(calls * env.num_envs)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"emulator": emulator})
