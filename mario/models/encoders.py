"""Encoders: from an observation to a vector of features."""

import math
from typing import TypeVar

import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from mario.base.errors import MarioError
from mario.models import fused
from mario.models.convolution import Convolution
from mario.models.device import quick_paths
from mario.models.precision import heavy_products
from mario.models.settings import NetworkSettings

Observation = dict[str, Tensor]
Layer = TypeVar("Layer", bound=nn.Linear | nn.Conv2d)

RELU_GAIN = math.sqrt(2)


def orthogonal(layer: Layer, gain: float = RELU_GAIN) -> Layer:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class PastActions(nn.Module):
    """The sum of a learned vector for each of the last few actions, by its kind and its age."""

    first_rows: Tensor

    def __init__(self, space: Space, size: int) -> None:
        super().__init__()
        rows, depth = spaces.flatdim(space), math.prod(space.shape or ())
        self.register_buffer("first_rows", torch.arange(0, rows, rows // depth), persistent=False)
        self.weight = nn.Parameter(torch.empty(rows, size))
        nn.init.orthogonal_(self.weight, RELU_GAIN / math.sqrt(depth))

    def forward(self, actions: Tensor) -> Tensor:
        """From [time, batch] or [time, batch, depth], to [time, batch, size]."""
        rows = actions.view(*actions.shape[:2], -1) + self.first_rows
        one_hot = self.weight.new_zeros(*rows.shape[:2], len(self.weight)).scatter_(-1, rows, 1)
        return one_hot @ self.weight


class PixelEncoder(nn.Module):
    """Convolutions and one dense layer, which may also hear of the previous actions."""

    def __init__(self, space: spaces.Dict, settings: NetworkSettings) -> None:
        super().__init__()
        height, width, *rest = space["pixels"].shape or ()
        depth = math.prod(rest)
        self.convolutions = nn.ModuleList()
        for channels, kernel, stride in settings.convolutions:
            if kernel > min(height, width):
                raise MarioError(f"A kernel of {kernel} does not fit maps of {height}x{width}.")
            self.convolutions.append(orthogonal(Convolution(depth, channels, kernel, stride)))
            height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
            depth = channels
        self.dense = orthogonal(nn.Linear(height * width * depth, settings.hidden))
        self.norm = (
            nn.LayerNorm(settings.hidden, elementwise_affine=False)
            if settings.layer_norm
            else nn.Identity()
        )
        self.previous_action = None
        if settings.previous_action and "previous_action" in space.spaces:
            self.previous_action = PastActions(space["previous_action"], settings.hidden)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        usual = self.previous_action is not None and not settings.normalise
        self.fusable = usual and fused.suits(self.convolutions, self.dense)
        if self.fusable:  # laid out as the fused pass reads it
            self.dense.weight.data = self.dense.weight.T.contiguous().T

    def forward(self, observation: Observation) -> Tensor:
        """`pixels` are [time, batch, height, width, ...]. Gives [time, batch, hidden].

        Colours and stacked frames are all channels to it.
        """
        pixels = observation["pixels"]
        maps = pixels.flatten(4).flatten(0, 1)
        if self.fusable and maps.is_cpu and maps.dtype == torch.uint8 and quick_paths.get():
            return self._fused(maps, observation["previous_action"]).unflatten(0, pixels.shape[:2])
        mean, scale = observation.get("pixels_mean"), observation.get("pixels_scale", 255.0)
        for convolution in self.convolutions:
            maps, mean, scale = convolution(maps, mean, scale), None, 1.0
        with heavy_products():
            sums = self.dense(maps.reshape(*pixels.shape[:2], -1))
        features = self.norm(sums.to(self.dense.weight.dtype))
        if self.previous_action is not None:
            features = features + self.previous_action(observation["previous_action"])
        return features.relu()

    def _fused(self, pixels: Tensor, actions: Tensor) -> Tensor:
        (first,), dense, past = self.convolutions, self.dense, self.previous_action
        assert past is not None
        weights = first.weight, first.bias, dense.weight, dense.bias, past.weight
        layer_norm = isinstance(self.norm, nn.LayerNorm)
        return fused.encode(pixels, actions.reshape(len(pixels), -1), layer_norm, *weights)


class ResidualBlock(nn.Module):
    """Two dense layers, whose result is added to their input. It starts as a small change."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size, elementwise_affine=False)
        self.first = orthogonal(nn.Linear(size, size))
        self.second = orthogonal(nn.Linear(size, size), 0.3)

    def forward(self, features: Tensor) -> Tensor:
        with heavy_products():
            return features + self.second(self.first(self.norm(features)).relu())


class VectorEncoder(nn.Module):
    def __init__(self, space: spaces.Dict, settings: NetworkSettings) -> None:
        super().__init__()
        self.first = orthogonal(nn.Linear(spaces.flatdim(space["vector"]), settings.hidden))
        self.second = orthogonal(nn.Linear(settings.hidden, settings.hidden))

    def forward(self, observation: Observation) -> Tensor:
        """`vector` is [time, batch, size]. Gives [time, batch, hidden]."""
        return self.second(self.first(observation["vector"]).tanh()).tanh()


ENCODERS = {"pixels": PixelEncoder, "vector": VectorEncoder}
