"""What a checkpoint holds of its run's progress. None of it needs torch."""

from dataclasses import dataclass, field
from typing import Literal

Phase = Literal[
    "search", "imitate", "widen", "practise", "finish", "distil", "kickstart", "improve"
]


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
    best_x: int = 0
    recent_clears: list[bool] = field(default_factory=list)
    recent_scores: list[float] = field(default_factory=list)
    lesson_start: int = 0  # the step at which the current lesson began


@dataclass(frozen=True)
class Record:
    """How well a policy did in a confirming check. Another must match that to replace it."""

    measure: Literal["sticky_rate", "score"]
    value: float


@dataclass
class Guidance:
    """How far a run's guide has got."""

    phase: Phase = "search"
    route: list[int] = field(default_factory=list)  # of the settings' actions and skip
    routes: int = 0  # found so far
    imitation_turns: int = 0  # on this one
    search_steps: int = 0
    other_routes: list[list[int]] = field(default_factory=list)  # for practice to start along
    widening_steps: int = 0  # of the search steps, those spent on them
    gain_x: int = 0  # under `auto`: the last gain of ground that counted, and its step
    gain_step: int = 0
    teacher_steps: int = 0  # what one network's teachers cost, all together
    teacher_seconds: float = 0.0
