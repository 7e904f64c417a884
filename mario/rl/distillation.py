"""Kickstarting (Schmitt et al., 2018): teachers' action distributions, as a loss beside PPO's.

The teachers label the student's own states, as in DAgger, so it learns to mend its own mistakes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from mario.rl.heads import Categorical, Distribution
from mario.rl.networks import Observation
from mario.rl.policy import Policy
from mario.rl.settings import DistillationSettings


@dataclass(frozen=True)
class Distillation:
    teachers: Mapping[int, Policy]  # by number; they have discrete actions and no memory
    settings: DistillationSettings

    @torch.no_grad()
    def label(self, observations: Observation) -> Observation:
        """Turns `teacher` and `teacher_pixels` into `labels` [time, batch, actions].

        A step whose teacher is not among ours gets zeros, which cost nothing.
        """
        seen = dict(observations)
        numbers, pixels = seen.pop("teacher"), seen.pop("teacher_pixels")
        labels = None
        for number, teacher in self.teachers.items():
            mine = numbers == number
            shown = {"pixels": pixels[mine], "previous_action": seen["previous_action"][mine]}
            if labels is None:
                labels = torch.zeros(*numbers.shape, teacher.actions, device=numbers.device)
            if len(shown["pixels"]):
                labels[mine] = teacher.logits(shown).softmax(-1)
        assert labels is not None
        return seen | {"labels": labels}


def teacher_loss(distribution: Distribution, labels: Tensor) -> Tensor:
    """The mean KL divergence of the student from the labels [..., actions]."""
    assert isinstance(distribution, Categorical)
    return (distribution.cross_entropy(labels) + torch.xlogy(labels, labels).sum(-1)).mean()
