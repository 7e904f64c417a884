"""The drop-in for scripts on the old `gym`, whose `step` gives four values: releases up to 7.4.

import mario.dropin.old_gym as gym_super_mario_bros
from mario.dropin.old_gym import SIMPLE_MOVEMENT, JoypadSpace
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mario.base.errors import MarioError, require_choice
from mario.dropin import registration
from mario.dropin.actions import COMPLEX_MOVEMENT, RIGHT_ONLY, SIMPLE_MOVEMENT, Joypad
from mario.dropin.env import PADS, SuperMarioBrosEnv
from mario.envs.smb.vector import Info
from mario.nes.console import HEIGHT, WIDTH, Bytes

try:
    import gym
except ImportError:
    raise MarioError(
        "mario.dropin.old_gym is for scripts that use the old gym. Run: pip install gym, or "
        "import mario.dropin for Gymnasium's interface."
    ) from None

__all__ = ["COMPLEX_MOVEMENT", "RIGHT_ONLY", "SIMPLE_MOVEMENT", "JoypadSpace", "make"]

MODES = ["rgb_array", "human"]


class OldGymEnv(gym.Env):
    """What it lacks, such as `ram` and `clone_state`, is taken from the environment inside."""

    metadata = {"render.modes": MODES, "video.frames_per_second": 60}  # noqa: RUF012
    reward_range = SuperMarioBrosEnv.reward_range

    def __init__(self, env: Any) -> None:
        self._env, self.spec = env, env.spec
        self.observation_space = gym.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(PADS)

    def seed(self, seed: int | None = None) -> list[int]:
        if seed is None:
            return []
        self._env.unwrapped.np_random = np.random.default_rng(seed)
        return [seed]

    def reset(self, seed: Any = None, options: Info | None = None, return_info: Any = None) -> Any:
        """Only the observation, whatever `return_info` says."""
        return self._env.reset(seed=seed, options=options)[0]

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self._env.step(action)
        if truncated:
            info["TimeLimit.truncated"] = not terminated
        return observation, reward, terminated or truncated, info

    def render(self, mode: str = "human") -> Any:
        require_choice("render mode", mode, MODES)
        screen: Bytes = self._env.unwrapped.screen
        return screen if mode == "rgb_array" else self._env.unwrapped.show()

    def close(self) -> None:
        self._env.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._env.unwrapped, name)


class JoypadSpace(Joypad, gym.Wrapper):
    """Action n holds the buttons that `actions[n]` names."""

    def __init__(self, env: Any, actions: Sequence[Sequence[str]]) -> None:
        gym.Wrapper.__init__(self, env)
        self.action_space = gym.spaces.Discrete(self._number(actions))


def make(id: str, apply_api_compatibility: bool = False, **arguments: Any) -> Any:
    """With `apply_api_compatibility`, gym 0.26 gives it five values a step, and a `render_mode`."""
    if not apply_api_compatibility:
        return OldGymEnv(registration.make(id, **arguments))
    from gym.wrappers.compatibility import EnvCompatibility

    render_mode = arguments.pop("render_mode", None)
    return EnvCompatibility(OldGymEnv(registration.make(id, **arguments)), render_mode)  # type: ignore[arg-type]
