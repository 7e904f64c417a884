"""The choice of a collector, by the device that the policy is on."""

from functools import partial

import torch

from mario.algorithms.fed_collector import FedCollector
from mario.algorithms.interface import EnvMaker
from mario.algorithms.rollout import Collector, CollectorMaker, EnvCollector
from mario.models.policy import Policy


def playing_in(make_env: EnvMaker, batch_bytes: int = 0) -> CollectorMaker:
    """A CPU takes turns at acting and at emulating. A GPU acts while the cores emulate.

    `batch_bytes` is the memory that a batch of these environments takes, however small it is.
    """
    return partial(_collector, make_env, batch_bytes)


def _collector(
    make_env: EnvMaker,
    batch_bytes: int,
    policy: Policy,
    num_envs: int,
    seed: int,
    generator: torch.Generator,
) -> Collector:
    if policy.device.type == "cpu":
        return EnvCollector(make_env(num_envs), policy, seed, generator)
    return FedCollector(make_env, policy, num_envs, seed, generator, batch_bytes)
