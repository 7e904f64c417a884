"""Heads: from features to a distribution over actions.

The distributions are our own because building one of torch's costs more than a small network.
Sampling takes its noise as an argument, so that a whole rollout's is drawn at once, on the CPU.
"""

import math
from functools import cached_property
from typing import Protocol

import torch
from gymnasium import Space, spaces
from torch import Generator, Tensor, nn

from mario.models.encoders import orthogonal

SMALL_GAIN = 0.01  # every action starts out about as likely as the others
# Of a Gaussian's mean. Far beyond the bounds all draws would be clipped alike, and none explore.
REACH = 1.2
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Distribution(Protocol):
    def mode(self) -> Tensor: ...
    def sample(self, noise: Tensor) -> Tensor: ...
    def log_prob(self, actions: Tensor) -> Tensor: ...
    def entropy(self) -> Tensor: ...


class Categorical:
    """One choice among n, from logits [..., n]."""

    def __init__(self, logits: Tensor) -> None:
        self.logits = logits

    def mode(self) -> Tensor:
        return self.logits.argmax(-1)

    def sample(self, noise: Tensor) -> Tensor:
        """The best choice after Gumbel noise is a fair draw."""
        return (self.logits + noise).argmax(-1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return chosen(self._log_probs, actions)

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(-1)

    def cross_entropy(self, probabilities: Tensor) -> Tensor:
        """From another distribution, given as probabilities [..., n]."""
        return -(probabilities * self._log_probs).sum(-1)

    @cached_property
    def _log_probs(self) -> Tensor:
        # Torch vectorises along the last axis, and a few actions don't fill a vector.
        return self.logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)


class MultiCategorical(Categorical):
    """Several independent choices, from logits [..., choices, n]."""

    def log_prob(self, actions: Tensor) -> Tensor:
        return super().log_prob(actions).sum(-1)

    def entropy(self) -> Tensor:
        return super().entropy().sum(-1)


class Gaussian:
    """Independent normals, from means [..., n]. The environment clips; these never do."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * noise

    def log_prob(self, actions: Tensor) -> Tensor:
        distance = (actions - self.mean) / self.log_std.exp()
        return -(0.5 * distance.square() + self.log_std + LOG_ROOT_TWO_PI).sum(-1)

    def entropy(self) -> Tensor:
        return (0.5 + self.log_std + LOG_ROOT_TWO_PI).sum().expand(self.mean.shape[:-1])


def chosen(values: Tensor, actions: Tensor) -> Tensor:
    """From values [..., n], those of actions [...]."""
    return values.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def _gumbel(shape: tuple[int, ...], generator: Generator) -> Tensor:
    return -torch.empty(shape).exponential_(generator=generator).log()


class CategoricalHead(nn.Module):
    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.logits = orthogonal(nn.Linear(features, actions), SMALL_GAIN)

    def forward(self, features: Tensor) -> Categorical:
        return Categorical(self.logits(features))

    def noise(self, shape: tuple[int, ...], generator: Generator) -> Tensor:
        return _gumbel((*shape, self.logits.out_features), generator)


class MultiCategoricalHead(nn.Module):
    """Each choice gets as many logits as the widest. Those it does not need are pushed far down."""

    padding: Tensor

    def __init__(self, features: int, sizes: list[int]) -> None:
        super().__init__()
        unused = torch.arange(max(sizes)) >= torch.tensor(sizes).unsqueeze(-1)
        self.register_buffer("padding", -1e9 * unused, persistent=False)
        self.logits = orthogonal(nn.Linear(features, unused.numel()), SMALL_GAIN)

    def forward(self, features: Tensor) -> MultiCategorical:
        logits = self.logits(features).unflatten(-1, self.padding.shape)
        return MultiCategorical(logits + self.padding)

    def noise(self, shape: tuple[int, ...], generator: Generator) -> Tensor:
        return _gumbel((*shape, *self.padding.shape), generator)


class GaussianHead(nn.Module):
    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.mean = orthogonal(nn.Linear(features, size), SMALL_GAIN)
        self.log_std = nn.Parameter(torch.zeros(size))  # actions span -1 to 1

    def forward(self, features: Tensor) -> Gaussian:
        return Gaussian(REACH * (self.mean(features) / REACH).tanh(), self.log_std)

    def noise(self, shape: tuple[int, ...], generator: Generator) -> Tensor:
        return torch.randn(*shape, len(self.log_std), generator=generator)


class EpsilonGreedyHead(CategoricalHead):
    """Its noise picks an action at random with chance epsilon, and else leaves the best."""

    epsilon = 0.05

    def noise(self, shape: tuple[int, ...], generator: Generator) -> Tensor:
        exploring = torch.rand(*shape, 1, generator=generator) < self.epsilon
        return 1e12 * exploring * super().noise(shape, generator)


Head = CategoricalHead | MultiCategoricalHead | GaussianHead


def head_for(actions: Space, features: int) -> Head:
    if isinstance(actions, spaces.Discrete):
        return CategoricalHead(features, int(actions.n))
    if isinstance(actions, spaces.MultiDiscrete):
        return MultiCategoricalHead(features, actions.nvec.tolist())
    return GaussianHead(features, spaces.flatdim(actions))
