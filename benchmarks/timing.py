"""Timing from inside a contender's process."""

import json
import os
import time
from collections.abc import Callable


def keep_to(cores: str) -> None:
    """`first`, `second`, or `two` of them. Linux only: elsewhere every core is used."""
    if hasattr(os, "sched_setaffinity"):
        two = sorted(os.sched_getaffinity(0))[:2]
        os.sched_setaffinity(0, {"first": two[:1], "second": two[-1:], "two": two}[cores])


def rate(work: Callable[[], object], seconds: float = 2) -> float:
    """Calls a second, after a short warm-up."""
    for _ in range(3):
        work()
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        work()
        calls += 1
    return calls / elapsed


def report(steps_per_second: float) -> None:
    print(json.dumps({"steps_per_second": steps_per_second}))


def report_since(began: float, steps: int) -> None:
    """`began` is by `time.monotonic`."""
    report(steps / (time.monotonic() - began))
