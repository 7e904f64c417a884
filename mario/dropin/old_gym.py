"""The drop-in for scripts on the old `gym`, whose `step` gives four values: releases up to 7.4.

import mario.dropin.old_gym as gym_super_mario_bros
from mario.dropin.old_gym import SIMPLE_MOVEMENT, JoypadSpace
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mario.base.errors import MarioError, require_choice
from mario.dropin.actions import COMPLEX_MOVEMENT, PADS, RIGHT_ONLY, SIMPLE_MOVEMENT, Joypad
from mario.dropin.random_stages import RandomStages
from mario.dropin.registration import SPECS, find_spec
from mario.dropin.rules import Rules
from mario.envs.smb.vector import Info
from mario.nes.console import HEIGHT, WIDTH

try:
    import gym
    from gym.envs.registration import EnvSpec, load
except ImportError:
    raise MarioError(
        "mario.dropin.old_gym is for scripts that use the old gym. Run: pip install gym, or "
        "import mario.dropin for Gymnasium's interface."
    ) from None

__all__ = [
    "COMPLEX_MOVEMENT",
    "RIGHT_ONLY",
    "SIMPLE_MOVEMENT",
    "JoypadSpace",
    "SuperMarioBrosEnv",
    "SuperMarioBrosRandomStagesEnv",
    "make",
]

MODES = ["rgb_array", "human"]


class SuperMarioBrosEnv(Rules, gym.Env):
    """A step is one frame, and an action is a byte of buttons."""

    # Under the keys of gym's earlier releases, and of its later ones.
    metadata = {  # noqa: RUF012
        "render.modes": MODES,
        "video.frames_per_second": 60,
        "render_modes": MODES,
        "render_fps": 60,
    }
    np_random: Any

    def __init__(
        self,
        rom_mode: str = "vanilla",
        lost_levels: bool = False,
        target: tuple[int, int] | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(rom_mode, lost_levels, target)
        self.np_random = np.random.RandomState()  # as nes-py 8 has, on every release of gym
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(PADS)

    def seed(self, seed: int | None = None) -> list[int]:
        if seed is None:
            return []
        self.np_random.seed(seed)
        return [seed]

    def reset(self, seed: Any = None, options: Info | None = None, return_info: Any = None) -> Any:
        """Only the observation, whatever `return_info` says."""
        self.seed(seed)
        self._begin()
        return self.screen

    def step(self, action: Any) -> Any:
        reward, terminated, truncated, info = self._play(action)
        if truncated:
            info["TimeLimit.truncated"] = not terminated
        return self.screen, reward, self.done, info

    def render(self, mode: str | None = None) -> Any:
        mode = mode or self.render_mode or "human"
        require_choice("render mode", mode, MODES)
        if mode == "human":
            self.show()
        return self.screen if mode == "rgb_array" else None


class SuperMarioBrosRandomStagesEnv(RandomStages, SuperMarioBrosEnv):
    def reset(self, seed: Any = None, options: Info | None = None, return_info: Any = None) -> Any:
        self.seed(seed)
        self._go_to(self._draw(options, self.np_random.randint))
        return super().reset()


class JoypadSpace(Joypad, gym.Wrapper):
    """Action n holds the buttons that `actions[n]` names."""

    def __init__(self, env: Any, actions: Sequence[Sequence[str]]) -> None:
        gym.Wrapper.__init__(self, env)
        self.action_space = gym.spaces.Discrete(self._number(actions))


class _TimeLimit(gym.Wrapper):
    """gym 0.26's own takes only five values a step."""

    def __init__(self, env: Any, limit: int) -> None:
        super().__init__(env)
        self._limit, self._steps = limit, 0

    def reset(self, **arguments: Any) -> Any:
        self._steps = 0
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        outcome: Any = self.env.step(action)
        observation, reward, done, info = outcome
        self._steps += 1
        if self._steps >= self._limit:
            info["TimeLimit.truncated"], done = not done, True
        return observation, reward, done, info


def make(
    id: str,
    max_episode_steps: int | None = None,
    new_step_api: bool = False,
    apply_api_compatibility: bool = False,
    disable_env_checker: bool | None = None,
    **arguments: Any,
) -> Any:
    """As `gym.make`, but always of these environments, whoever has registered the id.

    `new_step_api` is gym 0.25's way to ask for five values a step, and `apply_api_compatibility`
    is gym 0.26's. No checker is ever added.
    """
    entry = _entry(id)
    kind: Any = load(entry["entry_point"])
    try:
        env = kind(**entry["kwargs"] | arguments)
    except TypeError as error:
        raise MarioError(f"{id} can't be made: {error}") from None
    env.spec = EnvSpec(id, **entry)
    if max_episode_steps is not None:
        env = _TimeLimit(env, max_episode_steps)
    try:
        if apply_api_compatibility:
            from mario.dropin.gym_26 import FiveValues

            return FiveValues(env, env.render_mode)
        if new_step_api:
            from gym.wrappers.step_api_compatibility import StepAPICompatibility

            return StepAPICompatibility(env, True)
    except ImportError:
        raise MarioError(
            f"gym {gym.__version__} is too old for that: new_step_api came in 0.25, and "
            "apply_api_compatibility in 0.26. Leave it out, or upgrade gym."
        ) from None
    return env


def _entry(id: str) -> dict[str, Any]:
    """The keywords of `gym.register`. There is no time limit, which gym 0.26 could not apply."""
    spec = find_spec(id)
    return {
        "entry_point": str(spec.entry_point).replace("mario.dropin", __name__),
        "kwargs": dict(spec.kwargs),
        "reward_threshold": spec.reward_threshold,
    }


def _register_ids() -> None:
    """For `gym.make`, unless the real package has been there first."""
    try:
        gym.spec("SuperMarioBros-v0")
    except gym.error.Error:
        for id in SPECS:
            gym.register(id, **_entry(id))
            gym.spec(id).disable_env_checker = True  # which would object to four values


_register_ids()
