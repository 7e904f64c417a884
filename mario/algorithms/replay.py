"""Prioritised experience replay (Schaul et al., 2016), which stores each frame once.

Each environment writes to a tape of its own, which is a ring of rows. A row holds the newest frame
of an observation, so a stack of frames is that row and the few before it. With stacks of three:

    frame      a  a  a  b  c  d  e  e  e  f
    played     .  .  x  x  x  .  .  .  x  .

An episode begins with rows for the older frames of its first stack. A row is *played* once it has
an action and a reward, and only such rows are drawn. Here a time limit ended the first episode at
`d`, and `f` is the present observation, which is still waiting for its action.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

Arrays = dict[str, np.ndarray]

SHORTEST_TAPE = 4  # stacks; a tape must hold more than the beginning of one episode


class Step(NamedTuple):
    """One step of every environment. The arrays are [env, ...]."""

    actions: np.ndarray
    rewards: np.ndarray
    ends: np.ndarray  # the episode ended, so the observation is the first of a new one
    finals: dict[int, Arrays]  # the last observation of each episode that a limit ended
    observation: Arrays  # that followed


class Transitions(NamedTuple):
    """Steps of experience, each with the n steps that followed it. The arrays are [batch, ...]."""

    observations: Arrays
    actions: np.ndarray
    returns: np.ndarray  # the discounted sum of those steps' rewards
    discounts: np.ndarray  # for the value of what follows them, which is 0 after a terminal step
    next_observations: Arrays


def row_layout(space: spaces.Dict, stack: int) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The shape and the type of each thing that a row holds."""
    layout = {key: (part.shape or (), part.dtype) for key, part in space.items()}
    if "pixels" in layout:
        (*picture, depth), kind = layout["pixels"]
        layout["pixels"] = (*picture, depth // stack), kind
    return layout | {
        "action": ((), np.int64),
        "reward": ((), np.float32),
        "played": ((), bool),
        "terminal": ((), bool),
        "priority": ((), np.float32),
    }


def row_bytes(space: spaces.Dict, stack: int) -> int:
    parts = row_layout(space, stack).values()
    return sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in parts)


class Replay:
    """A *place* is one row of one tape, as the number `row * envs + env`."""

    def __init__(self, space: spaces.Dict, stack: int, envs: int, capacity: int) -> None:
        """`pixels` must be a stack of so many frames along its last axis, oldest first."""
        self._keys, self._stack = list(space), stack if "pixels" in space.spaces else 1
        self._envs = np.arange(envs)
        self._size = envs * max(capacity // envs, SHORTEST_TAPE * self._stack)
        # The system gives these arrays memory only as they fill.
        self.arrays = {
            name: np.zeros((self._size, *shape), kind)
            for name, (shape, kind) in row_layout(space, stack).items()
        }
        self.written = np.zeros(envs, np.int64)  # rows of each tape, those overwritten included

    def __len__(self) -> int:
        """The number of steps that can be drawn."""
        return int(np.count_nonzero(self.arrays["priority"][: self.used]))

    @property
    def used(self) -> int:
        """The places from this one on have never been written."""
        return min(int(self.written.max()) * len(self._envs), self._size)

    @property
    def is_full(self) -> bool:
        return self.used == self._size

    def begin(self, observation: Arrays, envs: np.ndarray) -> None:
        """Begin an episode in these environments, given every environment's observation."""
        chosen = {key: part[envs] for key, part in observation.items()}
        for age in reversed(range(self._stack)):
            self._write(chosen, envs, age)

    def add(self, steps: list[Step]) -> None:
        """New steps get the highest priority there is, so that each is soon learned from."""
        arrays = self.arrays
        highest = arrays["priority"][: self.used].max() or 1
        for actions, rewards, ends, finals, observation in steps:
            now = self._later(self._next_places(self._envs), -1)
            arrays["action"][now], arrays["reward"][now] = actions, rewards
            arrays["played"][now], arrays["terminal"][now] = True, ends
            arrays["priority"][now] = highest
            for env, final in finals.items():
                arrays["terminal"][now[env]] = False
                self._write({key: np.array([final[key]]) for key in final}, np.array([env]))
            if ends.any():
                going_on = self._envs[~ends]
                self._write({key: part[going_on] for key, part in observation.items()}, going_on)
                self.begin(observation, self._envs[ends])
            else:
                self._write(observation, self._envs)

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """So many places, each with a chance in proportion to its priority.

        One running sum serves all of an update's minibatches, so there is no need for a sum tree.
        """
        totals = self.arrays["priority"][: self.used].cumsum(dtype=np.float64)
        return totals.searchsorted(random.random(count) * totals[-1], side="right")

    def priorities(self, places: np.ndarray) -> np.ndarray:
        return self.arrays["priority"][places]

    def prioritise(self, places: np.ndarray, priorities: np.ndarray) -> None:
        self.arrays["priority"][places] = priorities

    def transitions(self, places: np.ndarray, n: int, gamma: float) -> Transitions:
        """A transition has fewer than `n` steps if its episode or its tape ends sooner."""
        arrays, following = self.arrays, places
        returns, discounts = np.zeros(len(places), np.float32), np.ones(len(places), np.float32)
        for _ in range(n):
            going_on = arrays["played"][following] & (discounts > 0)
            returns += going_on * discounts * arrays["reward"][following]
            discounts[going_on] *= gamma * ~arrays["terminal"][following[going_on]]
            following = self._later(following, going_on)
        observations, next_observations = map(self._observations, (places, following))
        return Transitions(
            observations, arrays["action"][places], returns, discounts, next_observations
        )

    def _observations(self, places: np.ndarray) -> Arrays:
        observations = {key: self.arrays[key][places] for key in self._keys}
        if self._stack > 1:
            ages = range(self._stack - 1, 0, -1)
            older = [self.arrays["pixels"][self._later(places, -age)] for age in ages]
            observations["pixels"] = np.concatenate([*older, observations["pixels"]], -1)
        return observations

    def _write(self, observation: Mapping[str, np.ndarray], envs: np.ndarray, age: int = 0) -> None:
        """Add a row to each of these tapes, with the frame that is `age` before the newest."""
        places = self._next_places(envs)
        for key, part in observation.items():
            if key == "pixels":
                depth = part.shape[-1] // self._stack
                part = part[..., (self._stack - 1 - age) * depth :][..., :depth]
            self.arrays[key][places] = part
        self.arrays["played"][places] = False
        # The frame that was here was also in the stacks of the next few rows, which are now lost.
        self.arrays["priority"][self._later(places, np.arange(self._stack)[:, None])] = 0
        self.written[envs] += 1

    def _next_places(self, envs: np.ndarray) -> np.ndarray:
        return self._later(envs, self.written[envs])

    def _later(self, places: np.ndarray, rows: np.ndarray | int) -> np.ndarray:
        """The places that are so many rows further along the same tapes."""
        return (places + rows * len(self._envs)) % self._size
