"""What a batch's wrappers share. Under same-step autoreset, a step can carry two observations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

MOST_ENVS = 4096

Info = dict[str, Any]
Step = tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]


class BatchWrapper(VectorWrapper):
    @property
    def autoreset_mode(self) -> AutoresetMode:
        """Gymnasium's batches have it and its wrappers don't. TorchRL asks the outermost."""
        return self.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)


def refuse_next_step_autoreset(env: VectorEnv) -> None:
    if env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) == AutoresetMode.NEXT_STEP:
        raise ValueError("This wrapper needs autoreset_mode=AutoresetMode.SAME_STEP.")


def set_observation_space(wrapper: VectorWrapper, space: Space) -> None:
    wrapper.single_observation_space = space
    wrapper.observation_space = batch_space(space, wrapper.num_envs)


def convert_final_observations(info: Info, convert: Callable[[int, Any], Any]) -> list[int]:
    """Replace each in `info` with `convert(index, observation)`. Returns those indices."""
    if "final_obs" not in info:
        return []
    restarted = info["_final_obs"].nonzero()[0].tolist()
    for index in restarted:
        info["final_obs"][index] = convert(index, info["final_obs"][index])
    return restarted


def reset_mask(options: Info | None, num_envs: int) -> np.ndarray:
    """The environments that a reset is for. Ask before resetting: Gymnasium's batches pop it."""
    mask = np.asarray((options or {}).get("reset_mask", np.ones(num_envs, bool)))
    if mask.shape != (num_envs,) or mask.dtype != bool:
        raise ValueError(f"reset_mask must be {num_envs} booleans, not {mask}.")
    return mask
