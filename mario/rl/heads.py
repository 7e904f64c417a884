"""Heads: from features to a distribution over actions."""

import torch
from torch import Tensor, nn

from mario.rl.networks import orthogonal


class Categorical:
    """One choice among n, from logits [..., n]. torch's own costs more than our network does."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probabilities = logits.log_softmax(-1)

    def mode(self) -> Tensor:
        return self.log_probabilities.argmax(-1)

    def sample(self, noise: Tensor) -> Tensor:
        """The best choice after Gumbel noise is a fair draw."""
        return (self.log_probabilities + noise).argmax(-1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probabilities.gather(-1, actions.unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.log_probabilities.exp() * self.log_probabilities).sum(-1)


class CategoricalHead(nn.Module):
    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.logits = orthogonal(nn.Linear(features, actions), gain=0.01)

    def forward(self, features: Tensor) -> Categorical:
        return Categorical(self.logits(features))

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """The randomness for `shape` samples. It is drawn on the CPU, whatever the device."""
        waits = torch.empty(*shape, self.logits.out_features).exponential_(generator=generator)
        return -waits.log().to(self.logits.weight.device)
