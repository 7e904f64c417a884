"""A run's settings: all that decides what it learns. A checkpoint stores them."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from mario.algorithms.settings import DistillationSettings, NStepSettings, PPOSettings
from mario.base.limits import Count, Size
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings
from mario.practice.settings import PracticeSettings

AlgorithmName = Literal["ppo", "q", "sarsa"]
GuideName = Literal["auto", "search", "none"]


@dataclass(frozen=True)
class Lesson:
    """A part of a curriculum. The run moves on once its goal is met, or after `steps`."""

    target: str | None = None  # by default the run's
    arguments: dict[str, Any] = field(default_factory=dict)  # for gymnasium.make
    until_score: float | None = None
    steps: Count | None = None


@dataclass(frozen=True)
class EvaluationSettings:
    every: Count = 4096  # steps
    # For a goal that is a score: a quick look, and then, if that passes, a long one on new seeds.
    episodes: Size = 8
    confirming_episodes: Size = 100


@dataclass(frozen=True)
class Settings:
    preset: str = "fast"
    target: str = "1-1"  # the current lesson's
    curriculum: tuple[Lesson, ...] = (Lesson("1-1"),)
    lesson: Annotated[int, Meta(ge=0)] = 0
    algo: AlgorithmName = "ppo"
    guide: GuideName | Literal["teachers"] = "none"
    stages: tuple[str, ...] = ()  # that one network learns together. The target is the first
    seed: Annotated[int, Meta(ge=0)] = 0
    num_envs: Size = 8
    workers: Size = 1
    default_steps: Count = 10_000_000  # the budget, where --steps gives none
    env: EnvSettings = field(default_factory=EnvSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    ppo: PPOSettings = field(default_factory=PPOSettings)
    nstep: NStepSettings = field(default_factory=NStepSettings)
    practice: PracticeSettings = field(default_factory=PracticeSettings)
    distillation: DistillationSettings = field(default_factory=DistillationSettings)
    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)

    def for_lesson(self, number: int) -> "Settings":
        return replace(self, target=self.curriculum[number].target or self.target, lesson=number)

    @property
    def lesson_env(self) -> EnvSettings:
        """`env`, with the current lesson's arguments."""
        return replace(
            self.env, arguments=self.env.arguments | self.curriculum[self.lesson].arguments
        )
