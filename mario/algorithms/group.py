"""A group of learners that take the same steps, each from experience of its own."""

from collections.abc import Callable, Sequence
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
    """A collector or environment that chooses its episodes by how often each kind fails."""

    def share_failures(self, total: Callable[[np.ndarray], np.ndarray], workers: int) -> None:
        """`total` gives the members' sum of an array of counts."""


def share_failures(collector: object, group: Group) -> None:
    def total(counts: np.ndarray) -> np.ndarray:
        group.average([means := torch.from_numpy(counts).double()])
        return (group.size * means).round().long().numpy()

    if group.size > 1 and isinstance(collector, Curriculum):
        collector.share_failures(total, group.size)
