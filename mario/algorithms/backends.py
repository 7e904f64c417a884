"""Rollout backends: where PPO's experience is played. The one here plays in this process."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch

from mario.algorithms.experience import Experience
from mario.algorithms.interface import EnvMaker, FinishedEpisode
from mario.algorithms.rollout import Collector
from mario.algorithms.settings import PPOSettings
from mario.models.policy import Policy


class Batch(NamedTuple):
    experience: Experience
    episodes: list[FinishedEpisode]  # that ended in it


@dataclass(frozen=True)
class RolloutJob:
    policy: Policy
    settings: PPOSettings
    make_env: EnvMaker
    seed: int
    generator: torch.Generator


class Rollouts(Protocol):
    def collect(self, most_steps: int) -> Batch | None:
        """None while no worker is ready."""

    def close(self) -> None: ...


RolloutBackend = Callable[[RolloutJob], Rollouts]


class LocalRollouts:
    def __init__(self, job: RolloutJob) -> None:
        self._settings = job.settings
        self._collector = Collector(job.make_env(), job.policy, job.seed, job.generator)

    def collect(self, most_steps: int) -> Batch:
        settings, left = self._settings, math.ceil(most_steps / self._collector.env.num_envs)
        rollout = self._collector.collect(min(left, settings.rollout_steps), settings.greedy)
        return Batch(Experience.of(rollout, settings), rollout.episodes)

    def close(self) -> None:
        self._collector.env.close()
