"""A minibatch's gradients, which on CUDA are found by replaying a graph."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from mario.algorithms.experience import Experience
from mario.models.graphs import recorded


class Weights(NamedTuple):
    """The weights in a loss that change as a run goes on. A graph needs them as tensors."""

    entropy: float | Tensor
    teachers: float | Tensor = 0.0


class Gradients(NamedTuple):
    tensors: list[Tensor]  # one for each parameter
    parts: dict[str, Tensor]  # of the loss
    log_ratio: Tensor


Differentiate = Callable[[Experience, Weights], Gradients]


class RecordedGradients:
    """Does what `differentiate` does, with a CUDA graph for each shape of minibatch."""

    def __init__(self, differentiate: Differentiate) -> None:
        self._differentiate = differentiate
        self._graphs: dict[torch.Size, tuple[Experience, Tensor, Callable[[], Gradients]]] = {}

    def __call__(self, batch: Experience, weights: Weights) -> Gradients:
        if (shape := batch.targets.shape) not in self._graphs:
            inputs, numbers = batch.map(Tensor.clone), batch.targets.new_zeros(len(weights))
            work = partial(self._differentiate, inputs, Weights(*numbers))
            self._graphs[shape] = inputs, numbers, recorded(work)
        inputs, numbers, replay = self._graphs[shape]
        inputs.map(Tensor.copy_, batch)
        for number, weight in zip(numbers, weights, strict=True):
            number.fill_(weight)
        tensors, parts, log_ratio = replay()
        parts = {name: part.clone() for name, part in parts.items()}
        return Gradients(tensors, parts, log_ratio.clone())
