"""What data-parallel training asks of a pool of worker processes, wherever they run."""

from typing import Any, Protocol

# Seconds after which a worker that has not answered counts as hung.
PATIENCE = 60.0
STARTING_SECONDS = 120.0


class WorkerLost(Exception):
    """One died, hung or ran out of memory. Its message says what is known."""


class WorkerPool(Protocol):
    """Each worker holds a `Learner`. The process that has the pool learns too, with rank 0."""

    threads: int  # for each of them

    def start(self) -> None:
        """Begin starting the workers, unless they are there. It does not wait."""

    def connect(self, device: str) -> list[str]:
        """Wait for them, and form torch's default process group. Gives each rank's device."""

    def call(self, method: str, arguments: list[tuple[Any, ...]]) -> None:
        """Have each worker begin a method of its learner, with its own arguments."""

    def results(self, seconds: float) -> list[Any]:
        """Of that call. A WorkerLost or a MarioError says why there are none."""

    def stop(self) -> None:
        """End the workers, and the process group."""


def unless_failed(results: list[Any]) -> list[Any]:
    """Raises what a worker answered with. A fault of its own comes before its loss of another."""
    if errors := [each for each in results if isinstance(each, Exception)]:
        raise min(errors, key=lambda error: isinstance(error, WorkerLost))
    return results
