"""Evening out the cores of the workers on one machine.

Workers go at the pace of the slowest, and cores differ: by kind, or by what else runs on them. So
workers trade cores, and one that waits lends its own. The emulators and the native layers give the
same results on any number of threads, so they take up cores as those fall idle.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mario import _core


def share(notices: Path, rank: int, workers: int, cores: int) -> None:
    """Every worker names the same new file, in which each then notes how it is getting on."""
    with notices.open("a+b") as file:
        _core.join_neighbours(file.fileno(), rank, workers, cores)


def stop_sharing() -> None:
    _core.leave_neighbours()


def paced(steps: int) -> Iterator[int]:
    """Counts the steps of a task that all do. Halfway, the first trades cores with the last."""
    for step in range(steps):
        _core.pace_neighbours(step, steps)
        yield step


@contextmanager
def lent() -> Iterator[None]:
    """Around a wait for other workers. It does nothing in a process that shares with none."""
    _core.set_waiting(True)
    try:
        yield
    finally:
        _core.set_waiting(False)
