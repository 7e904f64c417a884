"""Mario as a plain Gymnasium Env, for other trainers: `mario:Mario-v0`."""

from typing import Any

import gymnasium
import numpy as np

from mario.envs.smb.vector import METADATA, Info, MarioVectorEnv
from mario.nes.console import Bytes


def _first(info: Info) -> Info:
    return {key: values.tolist()[0] for key, values in info.items() if not key.startswith("_")}


class MarioEnv(gymnasium.Env):
    """A batch of one, whose episodes wait for `reset`. It takes MarioVectorEnv's arguments."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._batch = MarioVectorEnv(1, autoreset=False, render_mode=render_mode, **arguments)
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space
        self.render_mode = render_mode
        self.metadata = METADATA | {"render_fps": self._batch.metadata["render_fps"]}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        observations, info = self._batch.reset(seed=seed)
        return observations[0], _first(info)

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, info = self._batch.step(np.ravel(action))
        return observations[0], rewards.item(), terminated.item(), truncated.item(), _first(info)

    def render(self) -> Any:
        return self._batch.game.console.rgb()[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._batch.close()
