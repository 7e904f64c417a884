"""Tell the policy what it last did. Pixels don't show that a button is held, or for how long."""

from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiDiscrete
from gymnasium.vector import VectorEnv

from mario.envs.wrappers import batches
from mario.envs.wrappers.batches import BatchWrapper, Info, Step


class PreviousAction(BatchWrapper):
    """Observations become `pixels` and `previous_action`, which is 0 as an episode starts.

    With a `depth` above 1, that is a row of so many actions, newest first. The rows carry on from
    the array that was last returned, so whoever restores an environment can write its past there.
    """

    def __init__(self, env: VectorEnv, depth: int = 1) -> None:
        super().__init__(env)
        batches.refuse_next_step_autoreset(env)
        past = env.single_action_space
        if not isinstance(past, Discrete) or depth < 1:
            raise ValueError(f"Can't keep {depth} actions of {past}.")
        self._depth, self._past = depth, np.zeros((env.num_envs, depth), np.int64)
        if depth > 1:
            past = MultiDiscrete([int(past.n)] * depth)
        space = Dict(pixels=env.single_observation_space, previous_action=past)
        batches.set_observation_space(self, space)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        mask = batches.reset_mask(options, self.num_envs)
        pixels, info = self.env.reset(seed=seed, options=options)
        self._past = self._past * ~mask[:, None]
        return self._observation(pixels, self._past), info

    def step(self, actions: Any) -> Step:
        pixels, rewards, terminated, truncated, info = self.env.step(actions)
        past = np.empty_like(self._past)
        past[:, 0], past[:, 1:] = actions, self._past[:, :-1]
        restarted = batches.convert_final_observations(
            info, lambda index, final: self._observation(final, past[index].copy())
        )
        for index in restarted:
            past[index] = 0
        self._past = past
        return self._observation(pixels, past), rewards, terminated, truncated, info

    def _observation(self, pixels: np.ndarray, past: np.ndarray) -> Info:
        return {"pixels": pixels, "previous_action": past if self._depth > 1 else past[..., 0]}
