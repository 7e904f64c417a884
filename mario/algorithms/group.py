"""A group of learners that take the same steps, each from experience of its own."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from mario.models.moments import Pooling


class Group(Pooling, Protocol):
    """Every member must make the same calls in the same order, with tensors of the same shapes."""

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by the members' mean."""


class Alone:
    size = 1

    def average(self, tensors: Sequence[Tensor]) -> None:
        pass

    def pool(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        return mean, variance


ALONE: Group = Alone()


@runtime_checkable
class Curriculum(Protocol):
    """An environment that chooses its episodes by how often each kind fails."""

    failure_rates: np.ndarray


def share_failure_rates(env: object, group: Group) -> None:
    if group.size > 1 and isinstance(env, Curriculum):
        group.average([rates := torch.from_numpy(env.failure_rates)])
        env.failure_rates = rates.numpy()
