"""How many processor cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_share = ContextVar("cores", default=0)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return _share.get() or len(os.sched_getaffinity(0))
    return _share.get() or os.cpu_count() or 1


@contextmanager
def keeping_to(cores: int) -> Iterator[None]:
    """Inside, only so many count as usable, since other processes have the rest."""
    token = _share.set(cores)
    try:
        yield
    finally:
        _share.reset(token)
