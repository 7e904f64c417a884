"""Restart a batch's episodes on the step that ends them."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from mario.envs.wrappers.batches import BatchWrapper, Step


class SameStepAutoreset(BatchWrapper):
    """For a batch with autoreset disabled, whose observations are one array."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def step(self, actions: Any) -> Step:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if (done := terminated | truncated).any():
            final_obs, observations = np.full(self.num_envs, None, object), observations.copy()
            for index in done.nonzero()[0].tolist():
                final_obs[index] = observations[index].copy()
            firsts, fresh = self.env.reset(options={"reset_mask": done.copy()})
            observations[done] = firsts[done]
            finals = {"final_obs": final_obs, "final_info": info}
            masks = {key: mask for key, mask in info.items() if key in fresh and key[0] == "_"}
            info = fresh | masks | finals | {f"_{key}": done for key in finals}
        return observations, rewards, terminated, truncated, info
