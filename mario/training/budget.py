"""A run's budget: how long it may go on, and how often it is saved."""

import math
from dataclasses import dataclass

SECONDS_BETWEEN_SAVES = 10  # not steps, since presets differ in speed hundreds of times over


@dataclass(frozen=True)
class Budget:
    steps: int  # the run's total, across resumes
    seconds: float = math.inf  # of this process
    save_every: int | None = None  # steps

    def save_due(self, steps: int, seconds: float) -> bool:
        """Given those that have passed since the last save."""
        if self.save_every is None:
            return seconds >= SECONDS_BETWEEN_SAVES
        return steps >= self.save_every
