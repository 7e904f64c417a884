"""What the training loop asks of a way of learning, and PPO's answer."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import torch
from gymnasium.vector import VectorEnv

from mario.rl.ppo import PPO, Experience
from mario.rl.rollout import Collector, Update

EnvMaker = Callable[[], VectorEnv]  # it must pickle, to reach a worker
Rest = Callable[[], Update | None]  # None if the turn taught the policy nothing


class Optimizer(Protocol):
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state_dict: dict[str, Any]) -> None: ...


class Learner(Protocol):
    @property
    def optimizer(self) -> Optimizer: ...

    def prepare(self, step: int, most_steps: int) -> Rest:
        """Do the part of a turn that may be interrupted without harm to the weights.

        Returns the rest, which must run to its end.
        """

    def close(self) -> None: ...


class LocalPPO:
    """Collects a rollout in this process, and then learns from it."""

    def __init__(self, ppo: PPO, env: VectorEnv, seed: int, generator: torch.Generator) -> None:
        self._ppo, self._collector = ppo, Collector(env, ppo.policy, seed, generator)
        self.optimizer = ppo.optimizer

    def prepare(self, step: int, most_steps: int) -> Rest:
        ppo, left = self._ppo, math.ceil(most_steps / self._collector.env.num_envs)
        rollout = self._collector.collect(
            min(left, ppo.settings.rollout_steps), ppo.settings.greedy
        )
        experience = Experience.of(rollout, ppo.settings)
        return lambda: Update(rollout.steps, rollout.episodes, ppo.update(experience, step))

    def close(self) -> None:
        self._collector.env.close()
