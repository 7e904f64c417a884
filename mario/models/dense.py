"""Dense layers on oneDNN, which torch has beside MKL. On AMD's processors it is twice as fast."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mario.models.device import quick_paths

WORTH_STARTING = 1_500_000  # multiplications; oneDNN takes longer to start than MKL does
PRESENT = torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available()


class Dense(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `functional.linear`."""
    if not inputs.is_cpu:
        return functional.linear(inputs, weight.contiguous(), bias)  # as `device.place` explains
    if not (PRESENT and quick_paths.get()) or inputs.numel() * len(weight) < WORTH_STARTING:
        return functional.linear(inputs, weight, bias)
    return (_Linear.apply if torch.is_grad_enabled() else _product)(inputs, weight, bias)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted = context.saved_tensors, context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            _product(gradient, weight.T) if wanted[0] else None,
            _product(rows.T, inputs.flatten(0, -2).T) if wanted[1] else None,
            rows.sum(0) if wanted[2] else None,
        )
