"""Lending a waiting worker's cores to the workers that it waits for, on one machine.

Workers go at the pace of the slowest, and cores differ: by kind, or by what else runs on them. The
emulators and the native layers give the same results on any number of threads, so they take up
cores as those fall idle.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mario import _core


def share(flags: Path, rank: int, workers: int, cores: int) -> None:
    """Every worker names the same new file, in which each then marks when it is waiting."""
    with flags.open("a+b") as file:
        file.truncate(workers)
        _core.join_neighbours(file.fileno(), rank, workers, cores)


def stop_sharing() -> None:
    _core.leave_neighbours()


@contextmanager
def lent() -> Iterator[None]:
    """Around a wait for other workers. It does nothing in a process that shares with none."""
    _core.set_waiting(True)
    try:
        yield
    finally:
        _core.set_waiting(False)
