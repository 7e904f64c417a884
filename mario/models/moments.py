"""Running normalisation. The statistics are buffers, so they are saved with the policy."""

from typing import Protocol

import torch
from torch import Tensor, nn

from mario.models.encoders import Observation

LIMIT = 10.0  # standard deviations; an outlier is clipped to this
PICTURES_SAMPLED = 64  # or so, from each update: all of them as floats would be a lot of memory


class Pooling(Protocol):
    """Learners who keep the same statistics, and each have as many samples."""

    size: int

    def pool(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of all members' samples, given those of this member's."""


class Moments(nn.Module):
    """The mean and variance of all that `update` has been given. Nothing else changes them."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    @property
    def scale(self) -> Tensor:
        return (self.variance + 1e-6).sqrt()

    def update(self, samples: Tensor, group: Pooling | None = None) -> None:
        """Samples are [n, *shape]."""
        count, mean, variance = len(samples), samples.mean(0), samples.var(0, correction=0)
        if group is not None:
            count, (mean, variance) = count * group.size, group.pool(mean, variance)
        self.count += count
        share, shift = count / self.count, mean - self.mean
        self.variance.lerp_(variance, share)
        self.variance += share * (1 - share) * shift.square()
        self.mean += share * shift


class VectorMoments(Moments):
    def forward(self, observation: Observation) -> Observation:
        return {"vector": ((observation["vector"] - self.mean) / self.scale).clamp(-LIMIT, LIMIT)}


class PixelMoments(Moments):
    """Takes away the mean picture, which leaves what moves. One scale serves every pixel.

    A ball of two pixels is otherwise a small change to a large constant, and slow to be noticed.
    """

    def __init__(self, *shape: int) -> None:
        super().__init__(*shape)
        self.variance.fill_(255**2)

    @property
    def scale(self) -> Tensor:
        return (self.variance.mean() + 1).sqrt()

    def update(self, samples: Tensor, group: Pooling | None = None) -> None:
        super().update(samples[:: len(samples) // PICTURES_SAMPLED | 1].float(), group)

    def forward(self, observation: Observation) -> Observation:
        """For the first convolution, which normalises the pixels as it reads them."""
        return {"pixels_mean": self.mean.flatten(2), "pixels_scale": self.scale}


class ScaledLinear(nn.Linear):
    """A last layer that learns in units of its targets' running deviation (PopArt).

    See van Hasselt et al., 2016, "Learning values across many orders of magnitude".
    """

    def __init__(self, features: int, outputs: int) -> None:
        super().__init__(features, outputs)
        self.targets = Moments()

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features) * self.targets.scale + self.targets.mean

    @torch.no_grad()
    def rescale(self, targets: Tensor, group: Pooling | None = None) -> None:
        """Take in more targets, and change the weights so that no output changes."""
        mean, scale = self.targets.mean.clone(), self.targets.scale
        self.targets.update(targets.flatten(), group)
        self.weight *= scale / self.targets.scale
        self.bias.copy_((self.bias * scale + mean - self.targets.mean) / self.targets.scale)
