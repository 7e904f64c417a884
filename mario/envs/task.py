"""The interface that Mario, Atari and other Gymnasium tasks all meet."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from gymnasium.vector import VectorEnv

from mario.base.errors import MarioError
from mario.base.limits import Count, Size
from mario.nes.sound import NO_SOUND, Samples

NEVER = 10**9  # frames to a stall, where a policy that is stuck loses a life to the game's clock


@dataclass(frozen=True)
class EnvSettings:
    skip: Size = 4
    """Frames for which an action is held, in Mario and Atari."""
    stack: Size = 4
    """Frames that the policy sees together, wherever there are pixels."""
    protocol: str = "fixed"
    """The noise that training episodes meet: fixed, delayed, sticky, varied or hard, or the classic
    preset's no-ops."""
    actions: str = "simple"
    """Mario's action set: right, simple, pipes or complex. Another NES game has one, game."""
    past_actions: Size = 1
    """How many of its own last actions a Mario policy is told."""
    view: str = "small"
    """The picture of Mario's screen that the policy sees: small, centred, tracked, colour, wide,
    rgb or rgb-max."""
    resize: tuple[Size, Size] | None = None
    """The height and width of the grey picture that an RGB view of Mario becomes."""
    reward: str = "new-ground"
    """Mario's reward in training: one of ours by its name, or your own as module:name."""
    wrapper: str | None = None
    """Your own wrapper around Mario's emulators, as module:name."""
    stall_frames: Count = 500
    """Frames without getting further right after which an episode of Mario ends."""
    power: Literal["small", "big", "fire"] | None = None
    """Mario's power as an episode begins, which by default the protocol decides."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `gymnasium.make`, for a task that is not Mario."""

    @property
    def own_parts(self) -> dict[str, str]:
        """The names of those that are a user's own, by their kinds."""
        names = {"reward": self.reward, "wrapper": self.wrapper or ""}
        return {kind: name for kind, name in names.items() if ":" in name}


class JudgedSettings(EnvSettings):
    """Settings to evaluate under. What a user changed for training's sake then has no effect."""


@dataclass(frozen=True)
class Emulation:
    """What runs the game. It makes no difference to a policy, so checkpoints leave it out."""

    emulator: str = "native"
    rom: str | Path | None = None
    threads: int | None = None  # by default, one for each core


@dataclass(frozen=True)
class Replay:
    """Enough to play an episode again."""

    seed: int
    actions: Iterable[Any]  # a film takes each only once the frames before it are out


@dataclass(frozen=True)
class Ending:
    end: str  # clear, death, stall or timeout
    x: int | None = None  # where, in Mario
    stage: str | None = None
    stages_cleared: int | None = None  # these two in a whole game
    lives_lost: int | None = None


def ending_by_score(
    threshold: float | None, score: float, terminated: bool, stalled: bool
) -> Ending:
    if threshold is not None and score >= threshold:
        return Ending("clear")
    return Ending("death" if terminated else "stall" if stalled else "timeout")


@dataclass(frozen=True)
class Film:
    fps: float
    frames: Iterator[np.ndarray]  # RGB
    sound: Callable[[], Samples] = lambda: NO_SOUND  # of the frame that `frames` gave last

    @classmethod
    def with_sound(cls, fps: float, shots: Iterator[tuple[np.ndarray, Samples]]) -> "Film":
        """A film of pictures that each come with their sound."""
        latest = NO_SOUND

        def frames() -> Iterator[np.ndarray]:
            nonlocal latest
            for picture, samples in shots:
                latest = samples
                yield picture

        return cls(fps, frames(), lambda: latest)


class Task(Protocol):
    """A target, and the way to play it."""

    name: str
    file_stem: str
    family: str  # mario, nes, atari or gymnasium, which decides its presets
    goal: str  # clear or score: what it is played for. Episodes that can clear tell their x
    deterministic: bool  # an episode follows from its protocol's noise and its actions alone
    protocols: tuple[str, ...]  # those that it can be evaluated under; the first is the default
    threshold: float | None  # the score at which it counts as solved

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        """A batch with same-step autoreset, whose observations are a dict of these:

        - `pixels`: uint8 [num_envs, height, width, depth]
        - `vector`: float32 [num_envs, size]
        - `previous_action`: int64 [num_envs], or [num_envs, past_actions] if that is above 1

        With `one_episode`, whatever follows an environment's first episode will be ignored.
        """

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        """How an episode ended, from its last step's info."""

    def action_names(self, settings: EnvSettings) -> list[str] | None:
        """Of discrete actions, if they have any: the buttons that each holds, joined by +."""

    def rom(self, emulation: Emulation) -> str | None:
        """The SHA-1 of the ROM that it plays, where the user can choose one."""

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film | None:
        """None if the task can't draw itself."""


def not_pixels(view: str) -> MarioError:
    return MarioError(
        f"{view} is read from RAM, and a Mario policy here sees only pixels and its own past "
        "actions. Choose another view, or use this one from a trainer of your own."
    )


def stem_for(name: str) -> str:
    """`ALE/Pong-v5` becomes `ale_pong_v5`."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[-100:]
