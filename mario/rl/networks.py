"""Encoders: from an observation to a vector of features."""

import math
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from mario.rl.settings import NetworkSettings

Observation = dict[str, Tensor]
Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)

RELU_GAIN = math.sqrt(2)


def orthogonal(layer: Layer, gain: float = RELU_GAIN) -> Layer:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class PixelEncoder(nn.Module):
    """Convolutions and one dense layer, which also hears of the previous action."""

    def __init__(self, shape: tuple[int, ...], actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        height, width, depth = shape
        self.convolutions = nn.ModuleList()
        for channels, kernel, stride in settings.convolutions:
            self.convolutions.append(orthogonal(nn.Conv2d(depth, channels, kernel, stride)))
            height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
            depth = channels
        self.dense = orthogonal(nn.Linear(height * width * depth, settings.hidden))
        self.previous_action = None
        if settings.previous_action:
            self.previous_action = nn.Embedding(actions, settings.hidden)
            nn.init.orthogonal_(self.previous_action.weight, RELU_GAIN)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, observation: Observation) -> Tensor:
        """`pixels` are uint8 [batch, height, width, depth]. Returns [batch, hidden]."""
        # Channels stay last in memory throughout, so neither permute copies anything.
        maps = observation["pixels"].permute(0, 3, 1, 2).float().div_(255)
        for convolution in self.convolutions:
            maps = functional.relu(convolution(maps), inplace=True)
        features = self.dense(maps.permute(0, 2, 3, 1).flatten(1))
        if self.previous_action is not None:
            features = features + self.previous_action(observation["previous_action"])
        return functional.relu(features)
