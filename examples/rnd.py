"""Random network distillation (Burda et al., 2018), as a loss of your own.

    mario train 1-1 --loss examples.rnd:RND

A predictor learns to copy a fixed random network. Its error is large on sights that it has seldom
met, so the error is paid as a reward for exploring. Unlike the paper's agent, this one has a single
critic for both rewards, and its intrinsic returns end with the episode.
"""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn


class Running(nn.Module):
    """The mean and deviation of all rows so far. They are buffers, so checkpoints keep them."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.count = nn.Buffer(torch.zeros(()))
        self.mean, self.square = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.zeros(shape))

    def update(self, rows: Tensor) -> None:
        self.count += len(rows)
        self.mean.lerp_(rows.mean(0), len(rows) / self.count)
        self.square.lerp_(rows.square().mean(0), len(rows) / self.count)

    @property
    def deviation(self) -> Tensor:
        return (self.square - self.mean.square()).clamp(min=1e-8).sqrt()


def network(inputs: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, size), nn.ReLU(), nn.Linear(size, size))


class RND(nn.Module):
    def __init__(
        self,
        observations: spaces.Dict,
        actions: spaces.Space,
        features: int,
        bonus: float = 0.005,
        size: int = 64,
    ) -> None:
        """`bonus` and `size` can be set, as in `--set auxiliary.arguments.bonus=0.02`."""
        super().__init__()
        sample = {key: torch.as_tensor(part)[None] for key, part in observations.sample().items()}
        inputs, self.bonus = newest(sample).shape[1], bonus
        self.target = network(inputs, size).requires_grad_(False)
        self.predictor = network(inputs, size)
        self.sights, self.errors = Running(inputs), Running()

    def reward(self, steps: Any) -> Tensor:
        """Called once on each batch of new steps. The result is added to their rewards."""
        sights = newest(steps.next_observation)
        self.sights.update(sights)
        errors = self.error(sights)
        self.errors.update(errors)
        return self.bonus * errors / self.errors.deviation

    def forward(self, steps: Any) -> dict[str, Tensor]:
        """Called on each minibatch. "loss" is minimised, and every number is logged."""
        errors = self.error(newest(steps.next_observation))
        return {"loss": errors.mean(), "largest_error": errors.max()}

    def error(self, sights: Tensor) -> Tensor:
        normalised = ((sights - self.sights.mean) / self.sights.deviation).clamp(-5, 5)
        return (self.predictor(normalised) - self.target(normalised)).square().mean(1)


def newest(observation: dict[str, Tensor]) -> Tensor:
    """[steps, inputs]: the last frame of the stack, or a task's vector if it shows no pixels."""
    if "pixels" in observation:
        return observation["pixels"][..., -1].flatten(1) / 255
    return observation["vector"]
