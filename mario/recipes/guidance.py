"""What a guided run stores: its settings, and how far its guide has got."""

from dataclasses import dataclass, field
from typing import Literal

from mario.agent.checkpoint import Checkpoint
from mario.config.settings import PPORunSettings
from mario.practice.settings import PracticeSettings


@dataclass(frozen=True)
class GuidedSettings(PPORunSettings):
    practice: PracticeSettings = field(default_factory=PracticeSettings)


@dataclass
class Guidance:
    phase: Literal["search", "imitate", "widen", "practise", "finish"] = "search"
    route: list[int] = field(default_factory=list)  # of the settings' actions and skip
    routes: int = 0  # found so far
    imitation_turns: int = 0  # on this one
    other_routes: list[list[int]] = field(default_factory=list)  # for practice to start along
    widening_steps: int = 0  # of the search steps, those spent on them
    gain_x: int = 0  # under `auto`: the last gain of ground that counted, and its step
    gain_step: int = 0


def route_of(stored: Checkpoint) -> list[int]:
    """The actions of the route that a checkpoint learned along, if it has one."""
    return stored.state_as(Guidance).route if stored.settings.recipe == "guided" else []
