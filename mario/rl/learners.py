"""What the training loop asks of a way of learning, and PPO's answer."""

import math
from collections.abc import Callable
from typing import Protocol

import torch
from gymnasium.vector import VectorEnv

from mario.rl.ppo import PPO
from mario.rl.rollout import Collector, Update


class Learner(Protocol):
    optimizer: torch.optim.Optimizer

    def prepare(self, step: int, most_steps: int) -> Callable[[], Update]:
        """Do the part of a turn that may be interrupted without harm to the weights.

        Returns the rest, which must run to its end.
        """

    def close(self) -> None: ...


class LocalPPO:
    """Collects a rollout in this process, and then learns from it."""

    def __init__(self, ppo: PPO, env: VectorEnv, seed: int, generator: torch.Generator) -> None:
        self._ppo, self._collector = ppo, Collector(env, ppo.policy, seed, generator)
        self.optimizer: torch.optim.Optimizer = ppo.optimizer

    def prepare(self, step: int, most_steps: int) -> Callable[[], Update]:
        left = math.ceil(most_steps / self._collector.env.num_envs)
        rollout = self._collector.collect(min(left, self._ppo.settings.rollout_steps))
        return lambda: Update(rollout.steps, rollout.episodes, self._ppo.update(rollout, step))

    def close(self) -> None:
        self._collector.env.close()
