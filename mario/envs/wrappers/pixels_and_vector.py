"""Sort any usable observation into the two kinds that a network reads."""

from collections import deque
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

SIDE = 64  # every image is resized to this square
SMALLEST_IMAGE = 16  # a grid with a shorter side is read as a vector
MOST_CHANNELS = 16
PLAIN_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def _channels_last(image: np.ndarray) -> np.ndarray:
    """The channels are at whichever end is shorter."""
    channels_first = image.ndim == 3 and image.shape[0] < image.shape[2]
    return np.moveaxis(image, 0, 2) if channels_first else np.atleast_3d(image)


def _is_image(space: gymnasium.Space) -> bool:
    if not isinstance(space, spaces.Box) or space.low.ndim not in (2, 3) or not space.is_bounded():
        return False
    height, width, channels = _channels_last(space.low).shape
    return min(height, width) >= SMALLEST_IMAGE and channels <= MOST_CHANNELS


class PixelsAndVector(gymnasium.ObservationWrapper):
    """Observations become a dict of `pixels`, `vector`, or both.

    Images keep their colour, and share one uint8 array of [64, 64, channels * stack], oldest first.
    All else is flattened into one float32 vector, with discrete values one-hot.
    """

    def __init__(self, env: gymnasium.Env, stack: int = 4) -> None:
        super().__init__(env)
        space = env.observation_space
        parts = self._parts(space.spaces if isinstance(space, spaces.Dict) else space)
        if not parts or not all(isinstance(part, PLAIN_SPACES) for part in parts.values()):
            raise ValueError(
                f"its observation space, {space}, is not a Box, a Discrete, a MultiDiscrete, "
                "a MultiBinary, or a flat Dict or Tuple of those."
            )
        self._images: dict[Any, Any] = {key: part for key, part in parts.items() if _is_image(part)}
        self._others = {key: part for key, part in parts.items() if key not in self._images}
        self._frames: deque[np.ndarray] = deque(maxlen=stack)

        self.observation_space = sorted_parts = spaces.Dict()
        if depth := sum(_channels_last(part.low).shape[2] for part in self._images.values()):
            sorted_parts["pixels"] = spaces.Box(0, 255, (SIDE, SIDE, depth * stack), np.uint8)
        if size := sum(map(spaces.flatdim, self._others.values())):
            sorted_parts["vector"] = spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._frames.clear()
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> dict[str, np.ndarray]:
        parts, result = self._parts(observation), {}
        if self._images:
            frame = np.dstack([_shrink(parts[key], space) for key, space in self._images.items()])
            self._frames.extend([frame] * (1 if self._frames else self._frames.maxlen or 1))
            result["pixels"] = np.concatenate(self._frames, -1)
        if self._others:
            flat: Any = [spaces.flatten(space, parts[key]) for key, space in self._others.items()]
            result["vector"] = np.concatenate(flat, dtype=np.float32)
        return result

    def _parts(self, whole: Any) -> dict[Any, Any]:
        if isinstance(self.env.observation_space, spaces.Dict):
            return whole
        if isinstance(self.env.observation_space, spaces.Tuple):
            return dict(enumerate(whole))
        return {None: whole}


def _shrink(image: np.ndarray, space: spaces.Box) -> np.ndarray:
    import cv2  # slow to load, and most tasks do without it

    low, high = float(space.low.min()), float(space.high.max())
    scaled = (_channels_last(np.asarray(image, np.float32)) - low) * (255 / ((high - low) or 1))
    planes = [
        cv2.resize(plane, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for plane in np.moveaxis(scaled, 2, 0)
    ]
    return np.dstack(planes).round().clip(0, 255).astype(np.uint8)
