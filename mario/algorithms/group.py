"""A group of learners that take the same steps, each from experience of its own."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from mario.algorithms.games import Curriculum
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


def share_failures(env: object, group: Group) -> None:
    if group.size > 1 and isinstance(env, Curriculum):
        group.average([means := torch.from_numpy(env.untold_failures()).double()])
        env.hear_of_failures((group.size * means).round().long().numpy(), group.size)
