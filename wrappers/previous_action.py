"""Tell the policy what it last did. Pixels don't show that a button is held."""

from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from gymnasium.vector import VectorEnv, VectorWrapper

from wrappers import _same_step
from wrappers._same_step import Info, Step


class PreviousAction(VectorWrapper):
    """Observations become `pixels` and `previous_action`, which is 0 as an episode starts."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        _same_step.refuse_next_step_autoreset(env)
        space = Dict(pixels=env.single_observation_space, previous_action=env.single_action_space)
        _same_step.set_observation_space(self, space)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        pixels, info = self.env.reset(seed=seed, options=options)
        return {"pixels": pixels, "previous_action": np.zeros(self.num_envs, np.int64)}, info

    def step(self, actions: Any) -> Step:
        pixels, rewards, terminated, truncated, info = self.env.step(actions)
        previous = np.array(actions, np.int64)
        restarted = _same_step.convert_final_observations(
            info, lambda index, final: {"pixels": final, "previous_action": previous[index]}
        )
        for index in restarted:
            previous[index] = 0
        return {"pixels": pixels, "previous_action": previous}, rewards, terminated, truncated, info
