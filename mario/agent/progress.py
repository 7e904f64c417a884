"""What a checkpoint holds of its run's progress. None of it needs torch."""

from dataclasses import dataclass
from typing import Any, Literal

Measured = Literal["sticky_rate", "clear_rate", "score"]


@dataclass
class Counters:
    steps: int = 0
    updates: int = 0  # of any algorithm
    ppo_updates: int = 0
    method: str = "ppo"  # what made the weights
    episodes: int = 0
    evaluations: int = 0
    evaluation_steps: int = 0
    seconds: float = 0.0
    lesson_start: int = 0  # the step at which the current lesson began
    # What search and teachers cost, which the run's budget and `steps` leave out.
    search_steps: int = 0
    teacher_steps: int = 0
    teacher_seconds: float = 0.0


@dataclass(frozen=True)
class Record:
    """How well a kept policy did when it was last measured."""

    measure: Measured
    value: float

    def __str__(self) -> str:
        return f"{self.value:g}" if self.measure == "score" else f"{self.value:.0%}"


@dataclass(frozen=True)
class Command:
    """One of the commands that trained a run."""

    name: str  # train or serve
    flags: dict[str, Any]  # with the goal and the tables of settings, as a settings file has them
    release: str
    seed: int
    workers: int
    device: str
    start_step: int
    stop_step: int
    ran_its_course: bool = False  # its goal or its steps ended it, so its flags say where it ends
