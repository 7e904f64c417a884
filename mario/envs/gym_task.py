"""Any other Gymnasium environment as a Task."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import TimeLimit

from mario.base.errors import MarioError, require_choice
from mario.envs.checked import Checked
from mario.envs.task import (
    Emulation,
    Ending,
    EnvSettings,
    Film,
    Replay,
    ending_by_score,
    not_pixels,
    stem_for,
)
from mario.envs.wrappers import PixelsAndVector, StandardActions

LONGEST_EPISODE = 10_000  # steps, for a task with no limit of its own: a greedy policy can loop
DEFAULT_FPS = 30


class GymTask:
    family, goal, deterministic = "gymnasium", "score", False
    protocols: tuple[str, ...] = ("fixed",)  # the task's own start, which each seed varies

    def __init__(self, name: str, spec: EnvSpec) -> None:
        self.name, self.file_stem, self.threshold = name, stem_for(name), spec.reward_threshold
        self._limit = spec.max_episode_steps or -1

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        require_choice(f"protocol for {self.name}", settings.protocol, self.protocols)
        makers = [lambda: self._make(settings)] * num_envs
        return SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        return ending_by_score(self.threshold, score, terminated, stalled=False)

    def action_names(self, settings: EnvSettings) -> None:
        return None

    def rom(self, emulation: Emulation) -> None:
        return None

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film | None:
        with closing(self._make(settings)) as env:
            metadata = env.metadata
        if "rgb_array" not in metadata.get("render_modes", ()):
            return None
        return Film(metadata.get("render_fps") or DEFAULT_FPS, self._renders(settings, replay))

    def _renders(self, settings: EnvSettings, replay: Replay) -> Iterator[np.ndarray]:
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or pygame complains, then works
        with closing(self._make(settings, render_mode="rgb_array")) as env:
            env.reset(seed=replay.seed)
            yield np.asarray(env.render(), np.uint8)
            for action in replay.actions:
                env.step(action)
                yield np.asarray(env.render(), np.uint8)

    def _make(self, settings: EnvSettings, **more: Any) -> gymnasium.Env:
        try:
            arguments = settings.arguments | more
            limit = arguments.pop("max_episode_steps", None) or self._limit
            # The checks go beneath the time limit, which would trip over what they explain.
            env = gymnasium.make(
                self.name, max_episode_steps=-1, disable_env_checker=True, **arguments
            )
            if env.metadata.get("pixels") is False:
                raise not_pixels(f"This view of {self.name}")
            env = TimeLimit(Checked(env, self.name), limit if limit > 0 else LONGEST_EPISODE)
            return PixelsAndVector(StandardActions(env), settings.stack)
        except (TypeError, ValueError, ImportError, gymnasium.error.Error) as error:
            raise MarioError(f"{self.name} can't be used: {' '.join(str(error).split())}") from None
