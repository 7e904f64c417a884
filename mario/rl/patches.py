"""The first layer on the CPU, from native/patches.cpp, which skips black and needs no floats."""

from typing import Any

import torch
from torch import Tensor

from mario import _core

LANES, MOST_CHANNELS = 8, 32


def suits(pixels: Tensor, weight: Tensor) -> bool:
    channels, depth, _, side = weight.shape
    fits = channels <= MOST_CHANNELS and channels % LANES == side * depth % LANES == 0
    return fits and pixels.dtype == torch.uint8 and pixels.is_cpu


def convolve(pixels: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The ReLU of a convolution of pixels / 255, whose stride is its kernel. Channels are last."""
    if torch.is_grad_enabled():
        return _Convolve.apply(pixels.contiguous(), weight, bias)
    return _forward(pixels.contiguous(), weight, bias)


def _forward(pixels: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    (batch, height, width, _), (channels, _, _, side) = pixels.shape, weight.shape
    maps = torch.empty(batch, height // side, width // side, channels)
    by_channel = weight.numpy().transpose(0, 2, 3, 1)  # as it lies in memory, with channels last
    _core.convolve_patches(pixels.numpy(), by_channel, bias.numpy(), maps.numpy())
    return maps


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, pixels: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        maps = _forward(pixels, weight, bias)
        context.save_for_backward(pixels, weight, maps)
        return maps

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        pixels, weight, maps = context.saved_tensors
        by_channel, bias = torch.zeros(weight.permute(0, 2, 3, 1).shape), torch.zeros(len(weight))
        tensors = pixels, maps, gradient.contiguous(), by_channel, bias
        _core.patches_gradient(*(tensor.numpy() for tensor in tensors))
        return None, by_channel.permute(0, 3, 1, 2), bias
