"""Shampoo (Gupta et al., 2018): each matrix's gradient is whitened along its rows and its columns.

Pixels are strongly correlated, which Adam's one scale for each weight can't undo. A step costs more
than Adam's and teaches more, so this pays where experience is dear and minibatches are large.
"""

from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

import torch
from torch import Tensor, nn

from mario.algorithms.adam import Adam
from mario.models.graphs import recorded
from mario.models.precision import heavy_products

SMALLEST_SIDE = 32  # biases, heads and other thin tensors are left to Adam
MOMENTUM, MEMORY = 0.9, 0.95  # of the gradient, and of its covariances
SAMPLE_EVERY, INVERT_EVERY = 8, 200  # steps; both cost far more than the step itself
EARLY_INVERSIONS = (0, 8, 24, 56, 120)
POWER, DAMPING = 0.375, 1e-4
STEP_SIZE = 0.2  # an update's root mean square over the learning rate, about as Adam's is
WEIGHT_DECAY = 0.03
SIDES = "rows", "columns"


def inverse_root(covariance: Tensor) -> Tensor:
    """A dormant unit leaves a row of zeros, and eigh can fail on many, unless they are shifted."""
    if covariance.is_mps:  # which has no eigh
        return inverse_root(covariance.cpu()).to(covariance.device)
    shift = covariance.diagonal().mean() + 1e-20
    identity = torch.eye(len(covariance), device=covariance.device)
    precision = torch.float64 if covariance.is_cuda else torch.float32  # there, 3 times as fast
    values, vectors = torch.linalg.eigh((covariance / shift + identity).to(precision))
    values = (values - 1).clamp(min=0) * shift
    values = values + DAMPING * values[-1] + 1e-20
    return ((vectors * values**-POWER) @ vectors.T).float()


class Shampoo:
    """It has Adam's methods."""

    def __init__(self, *groups: Sequence[nn.Parameter]) -> None:
        self._matrices = [each for group in groups for each in filter(_is_matrix, group)]
        self._groups = [i for i, group in enumerate(groups) for _ in filter(_is_matrix, group)]
        self._adam = Adam(*([*filterfalse(_is_matrix, group)] for group in groups))
        self.parameters = [*self._matrices, *self._adam.parameters]
        self._state = [
            {
                "step": torch.zeros((), dtype=torch.int64),
                "exp_avg": each.new_zeros(len(each), each[0].numel()),
                "rows": each.new_zeros(len(each), len(each)),
                "columns": each.new_zeros(each[0].numel(), each[0].numel()),
            }
            for each in self._matrices
        ]
        self._roots = [
            {side: torch.zeros_like(state[side]) for side in SIDES} for state in self._state
        ]
        self._inverted = False
        self._recorded_step = recorded(self._step, self.parameters[0].device)

    @torch.no_grad()
    def apply(self, gradients: list[Tensor], rates: Sequence[float], max_norm: float) -> Tensor:
        """Returns the whole gradient's norm. Only Adam's part is clipped: the rest is rescaled."""
        for state, roots, gradient in zip(self._state, self._roots, gradients, strict=False):
            self._follow(state, roots, gradient)
        self._inverted = True
        return self._recorded_step(gradients, rates, max_norm)

    def state_dict(self) -> dict[str, Any]:
        return {
            "state": dict(enumerate([*self._adam.state_dict()["state"].values(), *self._state]))
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for number, tensors in self.state_dict()["state"].items():
            for name, tensor in tensors.items():
                tensor.copy_(state_dict["state"][number][name])
        self._inverted = False

    def _follow(self, state: dict[str, Tensor], roots: dict[str, Tensor], gradient: Tensor) -> None:
        """Now and then, bring a matrix's covariances and their roots up to date."""
        step = int(state["step"])
        state["step"] += 1
        if step % SAMPLE_EVERY == 0:
            gradient = gradient.flatten(1)
            state["rows"].lerp_(gradient @ gradient.T, 1 - MEMORY)
            state["columns"].lerp_(gradient.T @ gradient, 1 - MEMORY)
        if step % INVERT_EVERY == 0 or step in EARLY_INVERSIONS or not self._inverted:
            for side in SIDES:
                roots[side].copy_(inverse_root(state[side]))

    def _step(self, gradients: list[Tensor], rates: Sequence[float], max_norm: float) -> Tensor:
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        self._adam.step(gradients[len(self._matrices) :], rates, max_norm)
        for number, matrix in enumerate(self._matrices):
            roots, rate = self._roots[number], rates[self._groups[number]]
            mean = self._state[number]["exp_avg"].lerp_(gradients[number].flatten(1), 1 - MOMENTUM)
            with heavy_products():
                direction = (roots["rows"] @ mean @ roots["columns"]).float().view(matrix.shape)
            scale = rate * STEP_SIZE / (direction.square().mean().sqrt() + 1e-20)
            matrix.mul_(1 - rate * WEIGHT_DECAY).sub_(direction * scale)
        return norm


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.dim() > 1 and min(len(parameter), parameter[0].numel()) >= SMALLEST_SIDE
