"""Turn RGB frames into small grey ones."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import VectorEnv

from mario.envs.wrappers import batches
from mario.envs.wrappers.batches import BatchWrapper, Info, Step


class GreyResize(BatchWrapper):
    """Luma, then OpenCV's area-averaging resize."""

    def __init__(self, env: VectorEnv, height: int = 84, width: int = 84) -> None:
        super().__init__(env)
        self._size = width, height
        batches.set_observation_space(self, Box(0, 255, (height, width), np.uint8))

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        frames, info = self.env.reset(seed=seed, options=options)
        return np.stack([self._shrink(frame) for frame in frames]), info

    def step(self, actions: Any) -> Step:
        frames, rewards, terminated, truncated, info = self.env.step(actions)
        batches.convert_final_observations(info, lambda _, frame: self._shrink(frame))
        shrunk = np.stack([self._shrink(frame) for frame in frames])
        return shrunk, rewards, terminated, truncated, info

    def _shrink(self, frame: np.ndarray) -> np.ndarray:
        import cv2  # slow to load, and the default preset does without it

        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
