"""The environments' side of a rollout. It needs no torch, so a process of its own starts fast."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from gymnasium.vector import VectorEnv

from mario.algorithms.interface import FinishedEpisode
from mario.base.sketches import EXAMPLES


class Outcomes(NamedTuple):
    """What came of a rollout's actions. The arrays are [time, env]."""

    rewards: np.ndarray
    ends: np.ndarray  # the episode ended on this step
    truncations: np.ndarray  # a limit ended it, so what would have followed is worth something
    lives_lost: np.ndarray  # the step's info said `life_lost`
    episodes: list[FinishedEpisode]


@runtime_checkable
class Curriculum(Protocol):
    """An environment that chooses its episodes by how often each kind fails.

    Several that train one policy pool their counts, or each would learn slowly what is hard.
    """

    def untold_failures(self) -> np.ndarray:
        """The counts since it last heard."""

    def hear_of_failures(self, total: np.ndarray, members: int) -> None:
        """`total` is the sum of so many members' untold counts, with its own."""


def info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """One environment's share of a vector environment's info, in which a dict holds batches too."""
    return {
        key: info_of(part, index) if isinstance(part, dict) else part[index]
        for key, part in info.items()
        if (present := info.get(f"_{key}")) is not None and present[index]
    }


class Games:
    """Steps an environment with same-step autoreset. Episodes run on from rollout to rollout."""

    def __init__(self, env: VectorEnv, seed: int) -> None:
        self.env = env
        self.observation, _ = env.reset(seed=seed)
        self.first = np.ones(env.num_envs, bool)  # the observation begins an episode
        self.examples: dict[str, np.ndarray] = {}  # [count, ...]: the last step's, for an eye
        self._episode_rewards = np.zeros(env.num_envs)
        self._episode_steps = np.zeros(env.num_envs, np.int64)
        self._steps: list[tuple[np.ndarray, ...]] = []
        self._episodes: list[FinishedEpisode] = []

    def step(self, actions: np.ndarray) -> dict[int, dict[str, Any]]:
        """Returns the final observation of each environment whose episode a limit has ended."""
        self.observation, rewards, terminated, truncated, info = self.env.step(actions)
        self.first, rewards = terminated | truncated, np.array(rewards, np.float32)
        self._episode_rewards += rewards
        self._episode_steps += 1
        lives_lost = info.get("life_lost", np.zeros_like(terminated))
        self._steps.append((rewards, self.first, self.first & ~terminated, lives_lost))
        self.examples = info.get(EXAMPLES, {})
        ended = self.first.nonzero()[0].tolist()
        self._episodes += [self._finish(index, info) for index in ended]
        return {index: info["final_obs"][index] for index in ended if not terminated[index]}

    def outcomes(self) -> Outcomes:
        """The outcomes of the steps since the last call."""
        rewards, ends, truncations, lives_lost = map(np.array, zip(*self._steps, strict=True))
        outcomes = Outcomes(rewards, ends, truncations, lives_lost, self._episodes)
        self._steps, self._episodes = [], []
        return outcomes

    def _finish(self, index: int, info: dict[str, Any]) -> FinishedEpisode:
        episode = FinishedEpisode(
            float(self._episode_rewards[index]),
            int(self._episode_steps[index]),
            info_of(info.get("final_info", {}), index),
        )
        self._episode_rewards[index] = self._episode_steps[index] = 0
        return episode
