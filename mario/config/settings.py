"""A run's settings: all that decides what it learns. A checkpoint stores them.

A file that lacks a setting gets its default. So a new setting's default must be what runs did
before there was one, and no default may change: presets are the place for better values.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, Self, TypeVar

from msgspec import Meta

from mario.algorithms.settings import AuxiliarySettings, PPOSettings
from mario.base.limits import Count, Size
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings

AlgorithmName = Literal["ppo", "dqn", "q", "sarsa"]
GuideName = Literal["auto", "search", "none"]


@dataclass(frozen=True)
class Lesson:
    """A part of a curriculum. The run moves on once its goal is met, or after `steps`."""

    target: str | None = None
    """What the lesson plays, which by default is the run's target."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `gymnasium.make`, over those of `env.arguments`."""
    until_score: float | None = None
    """The mean score at which the run moves on."""
    steps: Count | None = None
    """Steps after which the run moves on, whatever its score."""


@dataclass(frozen=True)
class EvaluationSettings:
    every: Count = 4096
    """Steps between two checks of the policy."""
    stretch: bool = False
    """Check for a clear 8 times less often while no training episode clears, and 25 times less
    often once a check has cleared; giving `every` turns this off."""
    episodes: Size = 8
    """Episodes of each target in a check, where the goal is a score or several stages' rate."""
    confirming_episodes: Size = 100
    """Episodes on new seeds that confirm a goal, and that compare a policy with the kept one."""
    held_out_episodes: Size = 100
    """Episodes that a check shares out over the held-out targets, with at least one for each."""
    protocol: str | None = None
    """The protocol that `mario eval` plays by default, in place of the task's own."""


@dataclass(frozen=True)
class Settings:
    """The settings that every run has. A recipe adds its own in a subclass."""

    recipe: str = "plain"
    """The way that the run trains: a listed recipe's name, or module:name."""
    preset: str = "fast"
    """The preset that the settings began as."""
    target: str = "1-1"
    """What the current lesson plays."""
    curriculum: tuple[Lesson, ...] = (Lesson("1-1"),)
    """The lessons, in order; most runs have one."""
    lesson: Annotated[int, Meta(ge=0)] = 0
    """The current lesson's number, from 0."""
    algo: AlgorithmName = "ppo"
    """The learning algorithm: ppo, dqn, or the n-step q or sarsa."""
    guide: GuideName | Literal["teachers"] = "none"
    """What helps PPO: none, search, auto (search once PPO is stuck), or one network's teachers."""
    stages: tuple[str, ...] = ()
    """The targets that one network learns together, of which `target` is the first."""
    held_out: tuple[str, ...] = ()
    """Targets that each check also plays, and that training never does."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """Decides the first weights, and all that is drawn in training."""
    num_envs: Size = 8
    """Environments that play side by side."""
    default_steps: Count = 10_000_000
    """The budget of a command that gives no `--steps`."""
    env: EnvSettings = field(default_factory=EnvSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)
    auxiliary: AuxiliarySettings = field(default_factory=AuxiliarySettings)

    def for_lesson(self, number: int) -> Self:
        return replace(self, target=self.curriculum[number].target or self.target, lesson=number)

    @property
    def lesson_env(self) -> EnvSettings:
        """`env`, with the current lesson's arguments."""
        return replace(
            self.env, arguments=self.env.arguments | self.curriculum[self.lesson].arguments
        )

    @property
    def epsilon_greedy(self) -> bool:
        """Whether the policy's outputs are the values of actions, and not their probabilities."""
        return self.algo in ("dqn", "q", "sarsa")


@dataclass(frozen=True)
class PPORunSettings(Settings):
    ppo: PPOSettings = field(default_factory=PPOSettings)


S = TypeVar("S", bound=Settings)


def recast(settings: Settings, kind: type[S], **changes: Any) -> S:
    """The same settings for another recipe, as far as it has them."""
    names = {each.name for each in fields(kind)}
    return kind(**{name: part for name, part in vars(settings).items() if name in names} | changes)
