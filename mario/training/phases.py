"""Phases: the part that tells the runner what to spend each iteration on."""

from pathlib import Path

from mario.algorithms.interface import Algorithm, Phase, Update


class Phases:
    """One algorithm from start to end. A subclass may put other phases between its iterations."""

    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm  # whose state a checkpoint holds

    @property
    def name(self) -> str | None:
        """The present phase's, for the metrics."""
        return None

    def next(self) -> Phase:
        """What collects and updates in the next iteration."""
        return self.algorithm

    def review(self, update: Update) -> Update:
        """Follow up that iteration's update, and give what the run should count of it."""
        return update

    def load_replay(self, path: Path) -> None:
        """Take back the experience that was saved there, if the algorithm learns from a replay."""

    def save_replay(self, path: Path, last: bool) -> None:
        """It is asked after each save of the checkpoint, and need only heed the command's last."""
