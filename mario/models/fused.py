"""Mario's pixel encoder as one operation of native/nn/encoder.cpp, for the CPU.

In torch it is a dozen operations, each too short to share between cores.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mario import _core
from mario.models.threads import usable_threads

MOST_DENSE_WEIGHTS = 2**18  # more don't stay in a core's cache, which its product counts on


def suits(convolutions: nn.ModuleList, dense: nn.Linear) -> bool:
    if len(convolutions) != 1 or not isinstance(convolution := convolutions[0], nn.Conv2d):
        return False
    channels, depth, _, side = convolution.weight.shape
    fits = _core.encoder_fits(depth, channels, side, dense.in_features, dense.out_features)
    return fits and convolution.stride[0] == side and dense.weight.numel() <= MOST_DENSE_WEIGHTS


def encode(pixels: Tensor, actions: Tensor, layer_norm: bool, *weights: Any) -> Tensor:
    """From pixels [batch, height, width, depth] and actions [batch, ages], to [batch, hidden].

    The weights come in order: convolution, its bias, dense layer, its bias, past actions.
    """
    if torch.is_grad_enabled():
        return _Encode.apply(layer_norm, pixels, actions, *weights)
    return _forward(layer_norm, pixels, actions, *weights)[0]


def _forward(layer_norm: bool, *tensors: Tensor) -> tuple[Tensor, _core.Trace]:
    pixels, actions, *weights = tensors
    features = torch.empty(len(pixels), weights[-1].shape[1])
    inputs = pixels.numpy(), actions.numpy(), _arrays(weights)
    return features, _core.encode(*inputs, layer_norm, features.numpy(), usable_threads())


def _arrays(weights: list[Tensor]) -> tuple[np.ndarray, ...]:
    """With their axes in the order that they lie in memory, so that nothing is copied."""
    kernels, kernels_bias, dense, dense_bias, rows = (each.numpy() for each in weights)
    return kernels.transpose(0, 2, 3, 1), kernels_bias, dense.T, dense_bias, rows


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer_norm: bool, *tensors: Tensor) -> Tensor:
        features, context.trace = _forward(layer_norm, *tensors)
        context.save_for_backward(features, *tensors)
        return features

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        features, pixels, actions, *weights = context.saved_tensors
        inputs = pixels.numpy(), actions.numpy(), (arrays := _arrays(weights))
        gradients = [torch.empty(each.shape) for each in arrays]
        outputs = features.numpy(), grad_output.numpy(), tuple(each.numpy() for each in gradients)
        context.trace.backward(*inputs, *outputs, usable_threads())
        kernels, kernels_bias, dense, *others = gradients
        return None, None, None, kernels.permute(0, 3, 1, 2), kernels_bias, dense.T, *others
