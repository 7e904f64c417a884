"""How many processor cores and how much memory this process may use, as a container limits them."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

_share = ContextVar("cores", default=0)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return _share.get() or min([len(os.sched_getaffinity(0)), *_core_quotas()])
    return _share.get() or os.cpu_count() or 1


def usable_memory() -> int:
    """In bytes."""
    import psutil  # which the environments do without

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for limit, *_ in limits)])


@contextmanager
def keeping_to(cores: int) -> Iterator[None]:
    """Inside, only so many count as usable, since other processes have the rest."""
    token = _share.set(cores)
    try:
        yield
    finally:
        _share.reset(token)


@cache
def _core_quotas() -> list[int]:
    first = _limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")  # of cgroups version 1
    return [math.ceil(time / period) for time, period in (*_limits("", "cpu.max"), *first)]


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of our control groups that sets a limit there."""
    own = Path()
    with suppress(OSError):  # there are none outside Linux
        for line in OWN_CGROUPS.read_text(encoding="utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/")) if controller in controllers.split(",") else own
    for group in (own, *own.parents):
        with suppress(OSError):
            files = [CGROUPS / controller / group / name for name in names]
            words = [word for file in files for word in file.read_text(encoding="utf-8").split()]
            if words and all(word.isdecimal() for word in words):  # no limit is "max" or -1
                yield [*map(int, words)]
