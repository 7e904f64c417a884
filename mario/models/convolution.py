"""A convolution with its ReLU: on native/nn/convolution.cpp where that suits, and else in torch.

On a CPU, torch spends most of a small layer's time in writing whole batches out and reading them
back: as floats, normalised, before the ReLU and after. The core takes one picture through it all.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mario import _core
from mario.models.device import quick_paths
from mario.models.threads import usable_threads

MOST_UNFOLDED = 2**17  # floats in a picture's patches; more don't stay in a core's cache


class Convolution(nn.Conv2d):
    """Over maps of [batch, height, width, channels], which may be uint8 pixels."""

    def forward(
        self, maps: Tensor, mean: Tensor | None = None, scale: Tensor | float = 1
    ) -> Tensor:
        """Of `(maps - mean) / scale`. The mean is one picture."""
        # Scaling the weights, not the pixels, saves a pass over the largest tensor there is.
        weight = self.weight / scale
        if quick_paths.get() and self._suits_the_core(maps):
            kernels = weight.permute(0, 2, 3, 1)
            return _Convolve.apply(maps.contiguous(), mean, kernels, self.bias, self.stride[0])
        maps = maps.float() if mean is None else maps - mean
        # Channels stay last in memory throughout, so neither permute copies anything.
        sums = functional.conv2d(maps.permute(0, 3, 1, 2), weight, self.bias, self.stride)
        return sums.permute(0, 2, 3, 1).relu()

    def _suits_the_core(self, maps: Tensor) -> bool:
        channels, depth, _, side = self.weight.shape
        _, rows, columns, _ = _maps_shape(maps, channels, side, self.stride[0])
        small = rows * columns * side * side * depth <= MOST_UNFOLDED
        return maps.is_cpu and small and _core.convolution_fits(depth, channels, side)


def _maps_shape(inputs: Tensor, channels: int, side: int, stride: int) -> tuple[int, ...]:
    batch, height, width, _ = inputs.shape
    return batch, (height - side) // stride + 1, (width - side) // stride + 1, channels


def _array(tensor: Tensor | None) -> np.ndarray | None:
    return None if tensor is None else tensor.numpy()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        inputs: Tensor,
        mean: Tensor | None,
        kernels: Tensor,
        bias: Tensor,
        stride: int,
    ) -> Tensor:
        maps = torch.empty(_maps_shape(inputs, len(kernels), kernels.shape[1], stride))
        given = inputs.numpy(), _array(mean), kernels.numpy(), bias.numpy()
        _core.convolve(*given, stride, maps.numpy(), usable_threads())
        context.save_for_backward(inputs, mean, kernels, maps)
        context.stride = stride
        return maps

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        inputs, mean, kernels, maps = context.saved_tensors
        inputs_grad = torch.empty(inputs.shape) if context.needs_input_grad[0] else None
        kernels_grad, bias_grad = torch.empty(kernels.shape), torch.empty(len(kernels))
        given = inputs.numpy(), _array(mean), kernels.numpy(), maps.numpy(), grad_output.numpy()
        found = _array(inputs_grad), kernels_grad.numpy(), bias_grad.numpy()
        _core.convolve_backward(*given, context.stride, *found, usable_threads())
        return inputs_grad, None, kernels_grad, bias_grad, None
