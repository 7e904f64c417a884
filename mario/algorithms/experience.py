"""Experience: a rollout with its advantages, ready to be cut into minibatches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from mario.algorithms.gae import gae
from mario.algorithms.group import Group
from mario.algorithms.interface import FinishedEpisode
from mario.algorithms.rollout import Rollout
from mario.algorithms.settings import PPOSettings
from mario.models.encoders import Observation


@dataclass(frozen=True)
class Experience:
    """All that an update needs. Tensors are [time, batch, ...]."""

    observations: Observation
    states: Tensor
    firsts: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    targets: Tensor

    @classmethod
    def of(cls, rollout: Rollout, settings: PPOSettings) -> Self:
        if settings.terminal_lives and rollout.lives_lost is not None:
            rollout = replace(rollout, ends=rollout.ends | rollout.lives_lost)
        estimates = gae(rollout, settings.gamma, settings.gae_lambda, settings.reward_clip)
        played = rollout.states, rollout.firsts, rollout.actions, rollout.log_probs
        return cls(rollout.observations, *played, *estimates)

    def map(self, change: Callable[..., Any], *others: Self) -> Self:
        """`change` is given each of the tensors, and after it those of the `others`."""
        mine = [list(vars(each).values()) for each in (self, *others)]
        seen, *rest = zip(*mine, strict=True)
        observations = {key: change(*(each[key] for each in seen)) for key in self.observations}
        return type(self)(observations, *(change(*tensors) for tensors in rest))

    def minibatches_an_epoch(self, settings: PPOSettings) -> int:
        steps = self.targets.numel()
        sequences = steps // math.gcd(len(self.targets), settings.sequence_steps)
        return min(sequences, max(1, round(steps / settings.minibatch)))

    def minibatches(
        self, settings: PPOSettings, generator: torch.Generator, group: Group
    ) -> Iterator[Self]:
        """Every epoch's minibatches. Each is of short sequences: single steps, without memory.

        Its advantages are normalised, over it and its fellows in the rest of the group.
        """
        steps, envs = self.targets.shape
        length = math.gcd(steps, settings.sequence_steps)
        # Each column lists one sequence's places in the flattened experience.
        places = torch.arange(steps * envs).view(-1, length, envs).transpose(0, 1).flatten(1)
        sequences, count = places.shape[1], self.minibatches_an_epoch(settings)
        flat = self.map(lambda tensor: tensor.flatten(0, 1))

        def pick(tensor: Tensor, where: Tensor) -> Tensor:
            return tensor.index_select(0, where).view(
                length, len(where) // length, *tensor.shape[1:]
            )

        # Every epoch's order goes to the device at once: a transfer waits for all work before it.
        epochs = range(settings.epochs)
        orders = torch.stack([torch.randperm(sequences, generator=generator) for _ in epochs])
        chosen = [
            where.flatten()
            for shuffled in places[:, orders].to(self.targets.device).unbind(1)
            for where in shuffled.tensor_split(count, 1)
        ]
        spreads = [torch.std_mean(flat.advantages[where], correction=0) for where in chosen]
        deviations, means = map(torch.stack, zip(*spreads, strict=True))
        means, variances = group.pool(means, deviations.square())
        for where, mean, scale in zip(chosen, means, variances.sqrt() + 1e-8, strict=True):
            minibatch = flat.map(partial(pick, where=where))
            yield replace(minibatch, advantages=(minibatch.advantages - mean) / scale)


class Batch(NamedTuple):
    experience: Experience
    episodes: list[FinishedEpisode]  # that ended in it
    examples: Observation  # for the policy's eye, if it has one
