"""Recycling the dormant units of residual blocks, as in ReDo (Sokar et al., 2023).

A ReLU that no longer fires gets no gradient, so nothing else brings it back.
"""

import math
from contextlib import ExitStack

import torch
from torch import Tensor

from mario.algorithms.experience import Experience
from mario.algorithms.group import Group
from mario.models.encoders import ResidualBlock
from mario.models.policy import Policy

RECYCLE_EVERY = 250_000  # steps
MOST_STATES = 8192  # that are looked at, which bounds the memory
DORMANT = 1e-3  # a unit that fires in less than this share of states


@torch.no_grad()
def recycle(policy: Policy, experience: Experience, step: int, group: Group) -> None:
    """It is done once in every RECYCLE_EVERY steps, and alike by every member of the group."""
    blocks = [each for each in policy.modules() if isinstance(each, ResidualBlock)]
    if not blocks or step % RECYCLE_EVERY >= group.size * experience.targets.numel():
        return
    generator = torch.Generator().manual_seed(step)
    every = math.ceil(experience.targets.numel() / MOST_STATES)
    sample = experience.map(lambda tensor: tensor[:, ::every])

    def before(block: ResidualBlock, arguments: tuple[Tensor]) -> None:
        _renew(block, arguments[0].flatten(0, 1), generator, group)

    with ExitStack() as hooks:
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(before))
        policy.features(sample.observations, sample.states[0], sample.firsts)


def _renew(
    block: ResidualBlock, features: Tensor, generator: torch.Generator, group: Group
) -> None:
    """A renewed unit fires in about half of the states, and has no effect until it has learned."""
    inputs, weight = block.norm(features), block.first.weight
    firing, mean = (block.first(inputs) > 0).float().mean(0), inputs.mean(0)
    group.average([firing, mean])
    dormant = firing < DORMANT
    drawn = torch.randn(weight.shape, generator=generator).to(weight.device) * weight.std()
    weight[dormant] = drawn[dormant]
    block.first.bias[dormant] = -drawn[dormant] @ mean
    block.second.weight[:, dormant] = 0
