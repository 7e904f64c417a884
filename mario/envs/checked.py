"""Checks on a user's environment, so that its mistakes are named where they are made."""

import reprlib
from collections.abc import Mapping
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium import spaces

from mario.base import seeds
from mario.base.errors import MarioError

LARGEST = float(np.finfo(np.float32).max)  # beyond this, a network sees infinity


def misfit(value: Any, space: gymnasium.Space) -> str | None:
    """What is wrong with an observation. A Box's bounds are not held: many tasks overstep them."""
    parts: list[tuple[Any, Any, gymnasium.Space]]
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping) or not value.keys() >= space.keys():
            return f"is not a dict of {', '.join(map(str, space))}"
        parts = [(key, value[key], part) for key, part in space.items()]
    elif isinstance(space, spaces.Tuple):
        if not isinstance(value, tuple | list | np.ndarray) or len(value) != len(space):
            return f"is not a tuple of {len(space)}"
        parts = list(zip(range(len(space)), value, space, strict=True))
    else:
        return _array_misfit(value, space)
    found = ((key, misfit(each, part)) for key, each, part in parts)
    return next((f"{problem}, in its part {key!r}" for key, problem in found if problem), None)


def _array_misfit(value: Any, space: gymnasium.Space) -> str | None:
    try:
        array = np.asarray(value)
    except ValueError:
        return "is ragged"
    shape = space.shape or ()
    if array.dtype.kind not in "biuf":
        return "is not made of numbers"
    if array.shape != shape and (len(shape) > 1 or array.size != np.prod(shape)):
        return f"has shape {array.shape}, where its space has {shape}"
    if array.dtype.kind == "f" and not (sound := abs(array) <= np.float64(LARGEST)).all():
        return f"holds {array[~sound].flat[0]}"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counted = array - space.start
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        if array.dtype.kind == "f" or (counted < 0).any() or (counted >= sizes).any():
            return f"is not in {space}"
    return None


class Checked(gymnasium.Wrapper):
    """It also takes a reward or an end that is an array of one, and gives the number in it."""

    def __init__(self, env: gymnasium.Env, name: str) -> None:
        super().__init__(env)
        self._name, self._steps = name, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        result = self.env.reset(seed=seeds.narrowed(seed), options=options)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            self._refuse("reset did not return two values. Make it `return observation, {}`")
        self._check(result[0])
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._steps += 1
        result = self.env.step(action)
        if (count := len(result) if isinstance(result, tuple | list) else 1) != 5:
            self._refuse(
                f"step returned {'the four values of the old gym' if count == 4 else count}. "
                "Make it `return observation, reward, terminated, truncated, info`"
            )
        observation, reward, terminated, truncated, info = result
        self._check(observation)
        if not isinstance(info, dict):
            self._refuse(f"info is {reprlib.repr(info)}, not a dict")
        ends = (
            bool(self._number("terminated", terminated)),
            bool(self._number("truncated", truncated)),
        )
        return observation, self._number("the reward", reward), *ends, info

    def _check(self, observation: Any) -> None:
        if problem := misfit(observation, self.observation_space):
            self._refuse(f"the observation {problem}")

    def _number(self, what: str, value: Any) -> float:
        try:
            number = float(np.asarray(value).item())
        except (TypeError, ValueError):
            self._refuse(f"{what} is {reprlib.repr(value)}, not one number")
        if not abs(number) <= LARGEST:
            self._refuse(f"{what} is {number}")
        return number

    def _refuse(self, problem: str) -> NoReturn:
        raise MarioError(f"In {self._name}, at step {self._steps} of an episode, {problem}.")
