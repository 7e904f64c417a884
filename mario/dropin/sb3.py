"""The native batch as Stable-Baselines3's VecEnv: one call steps every emulator."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from mario.base.errors import MarioError

try:
    from stable_baselines3.common.vec_env import VecEnv
except ImportError:
    raise MarioError("mario.dropin.sb3 needs: pip install stable-baselines3") from None


class MarioVecEnv(VecEnv):
    """Of `gymnasium.make_vec("mario:Mario-v0", ...)`, under any of the classes in `wrappers`."""

    def __init__(self, batch: VectorEnv) -> None:
        same_step = getattr(batch, "metadata", {}).get("autoreset_mode") == AutoresetMode.SAME_STEP
        if not (isinstance(batch, VectorEnv) and same_step):
            raise MarioError(
                "MarioVecEnv takes a batch with same-step autoreset, such as "
                f'gymnasium.make_vec("mario:Mario-v0", num_envs=8), not {batch}.'
            )
        self.batch = batch
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata["render_fps"] = batch.metadata.get("render_fps")

    def reset(self) -> Any:
        observations, info = self.batch.reset(seed=self._seeds[0])  # the others' follow from it
        self._reset_seeds()
        self.reset_infos = self._split(info)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        done, infos = terminated | truncated, self._split(info)
        if done.any():
            finals = self._split(info["final_info"])
            for index in done.nonzero()[0].tolist():
                self.reset_infos[index] = infos[index]
                infos[index] = finals[index] | {
                    "terminal_observation": info["final_obs"][index],
                    "TimeLimit.truncated": not terminated[index],
                }
        return observations, rewards.astype(np.float32), done, infos

    def get_images(self) -> Any:
        return self.batch.render() or [None] * self.num_envs

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The batch's, since there are no single environments in it."""
        return [getattr(self.batch.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise _no_single_environments("set_attr")

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        raise _no_single_environments("env_method")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _split(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """Gymnasium's arrays with their masks, as a dict for each environment."""
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, values in info.items():
            if not key.startswith(("_", "final_")):
                for each, value, given in zip(infos, values.tolist(), info[f"_{key}"], strict=True):
                    if given:
                        each[key] = value
        return infos


def _no_single_environments(method: str) -> MarioError:
    return MarioError(f"A MarioVecEnv is one batch, so it has no {method}. Use its `batch`.")
