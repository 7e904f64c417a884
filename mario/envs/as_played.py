"""One environment, as a policy sees and plays it. Datasets name this class, so it may not move."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium
import msgspec
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from mario.base import plugins
from mario.base.errors import MarioError
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings, JudgedSettings

VERSION = 1


def spec_of(target: str, settings: EnvSettings) -> EnvSpec:
    arguments = {"version": VERSION, "target": target, "settings": asdict(settings)}
    entry_point = f"{__name__}:{AsPlayed.__name__}"
    return EnvSpec("AsPlayed-v0", entry_point, kwargs=arguments, disable_env_checker=True)


class AsPlayed(gymnasium.Env[Any, Any]):
    """An observation of one part is that part's array. `options={"target": ...}` changes target."""

    def __init__(
        self,
        version: int,
        target: str,
        settings: dict[str, Any],
        rom: str | Path | None = None,
        emulator: str = "native",
        allow_import: str = "",
    ) -> None:
        if version != VERSION:
            raise MarioError(f"This dataset's environment has version {version}: upgrade mario-rl.")
        plugins.allow(allow_import)
        self._settings = JudgedSettings(**vars(msgspec.convert(settings, EnvSettings)))
        self._emulation, self._task = Emulation(emulator, rom), find_task(target)
        self._batch = self._new_batch()
        self.action_space, seen = (
            self._batch.single_action_space,
            self._batch.single_observation_space,
        )
        assert isinstance(seen, spaces.Dict)
        self.observation_space = _bare(seen.spaces) if len(seen) == 1 else seen

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))  # Minari's are NumPy's integers
        target = (options or {}).get("target", self._task.name)
        # A task that is not deterministic may carry state over a reset.
        if target != self._task.name or not self._task.deterministic:
            self._batch.close()
            self._task = find_task(target)
            self._batch = self._new_batch()
        drawn = self.np_random.integers(2**62) if seed is None else seed
        observations, _ = self._batch.reset(seed=int(drawn))
        return _first(observations), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._batch.step(np.array([action]))
        observation = _bare(info["final_obs"][0]) if "final_obs" in info else _first(observations)
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def close(self) -> None:
        self._batch.close()

    def _new_batch(self) -> VectorEnv:
        return self._task.make_env(self._settings, self._emulation, 1, one_episode=True)


def _first(observations: dict[str, np.ndarray]) -> Any:
    return _bare({key: part[0].copy() for key, part in observations.items()})


def _bare(parts: dict[str, Any]) -> Any:
    return next(iter(parts.values())) if len(parts) == 1 else parts
