"""Kickstarting (Schmitt et al., 2018): teachers' action distributions, as a loss beside PPO's.

The teachers label the student's own states, as in DAgger, so it learns to mend its own mistakes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from mario.algorithms.experience import Batch, Experience
from mario.algorithms.settings import DistillationSettings
from mario.models.heads import Categorical, Distribution
from mario.models.policy import Policy


def teacher_loss(distribution: Distribution, labels: Tensor) -> Tensor:
    """The student's mean KL divergence from the labels, which are probabilities [..., actions]."""
    assert isinstance(distribution, Categorical)
    return (distribution.cross_entropy(labels) + torch.xlogy(labels, labels).sum(-1)).mean()


@dataclass(frozen=True)
class Distillation:
    teachers: Mapping[int, Policy]  # by number; they have discrete actions and no memory
    settings: DistillationSettings

    @torch.no_grad()
    def label(self, batch: Batch) -> Batch:
        """Turn the observations' `teacher` and `teacher_pixels` into `labels`.

        A step whose teacher is not among ours gets zeros, which cost nothing.
        """
        seen = dict(batch.experience.observations)
        numbers, pixels = seen.pop("teacher"), seen.pop("teacher_pixels")
        actions = next(iter(self.teachers.values())).actions
        seen["labels"] = torch.zeros(*numbers.shape, actions, device=numbers.device)
        for number in self.teachers.keys() & numbers.unique().tolist():
            mine = numbers == number
            shown = {"pixels": pixels[mine], "previous_action": seen["previous_action"][mine]}
            seen["labels"][mine] = self.teachers[number].logits(shown).softmax(-1)
        return batch._replace(experience=replace(batch.experience, observations=seen))

    def mix(
        self, loss: Tensor, distribution: Distribution, batch: Experience, weight: float | Tensor
    ) -> tuple[Tensor, Tensor]:
        """The weighted mean of a loss and the teachers', and the teachers' alone."""
        theirs = teacher_loss(distribution, batch.observations["labels"])
        return (loss + weight * theirs) / (1 + weight), theirs
