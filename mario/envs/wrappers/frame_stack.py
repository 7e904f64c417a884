"""Show the last few frames together, so that motion can be seen."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import VectorEnv

from mario.envs.wrappers import batches
from mario.envs.wrappers.batches import BatchWrapper, Info, Step


def pushed(stack: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """A new stack, without the oldest frame and with this one."""
    result = np.empty_like(stack)
    result.reshape(-1)[:-1] = stack.reshape(-1)[1:]  # one block copy shifts every pixel's frames
    result[..., -1] = frame
    return result


class FrameStack(BatchWrapper):
    """Stacks frames on a new last axis, oldest first. An episode's first frame is repeated.

    The stacks carry on from the array that was last returned, so whoever restores an environment
    can write its frames there.
    """

    _stack: np.ndarray

    def __init__(self, env: VectorEnv, depth: int = 4) -> None:
        super().__init__(env)
        batches.refuse_next_step_autoreset(env)
        space = env.single_observation_space
        if not isinstance(space, Box) or depth < 1:
            raise ValueError(f"Can't stack {depth} frames of {space}.")
        self._depth = depth
        stacked = Box(self._repeated(space.low), self._repeated(space.high), dtype=space.dtype.type)
        batches.set_observation_space(self, stacked)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        kept = ~batches.reset_mask(options, self.num_envs)
        frames, info = self.env.reset(seed=seed, options=options)
        stack = self._repeated(frames)
        if kept.any():
            stack[kept] = self._stack[kept]
        self._stack = stack
        return self._stack, info

    def step(self, actions: Any) -> Step:
        frames, rewards, terminated, truncated, info = self.env.step(actions)
        restarted = batches.convert_final_observations(
            info, lambda index, frame: pushed(self._stack[index], frame)
        )
        self._stack = pushed(self._stack, frames)
        for index in restarted:
            self._stack[index] = self._repeated(frames[index])
        return self._stack, rewards, terminated, truncated, info

    def _repeated(self, frames: np.ndarray) -> np.ndarray:
        return np.stack([frames] * self._depth, axis=-1)
