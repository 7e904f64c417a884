"""The network's settings. They need no torch, so `--help` starts fast."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from mario.base.limits import Size

# For each layer: channels, kernel, stride.
Convolutions = Annotated[tuple[tuple[Size, Size, Size], ...], Meta(min_length=1)]


@dataclass(frozen=True)
class NetworkSettings:
    # For pixels: these, and then one dense layer.
    convolutions: Convolutions = ((16, 8, 4), (32, 4, 2))
    hidden: Size = 128  # units in that layer, and in each of the two that read a vector
    previous_action: bool = True  # in Mario
    layer_norm: bool = False  # on the dense layer's sums of the pixels
    blocks: Annotated[int, Meta(ge=0, le=64)] = 0  # residual ones, of two dense layers each
    encoder: str | None = None  # a user's own, as module:name, in place of those layers
    recurrent: bool = False
    separate_critic: bool = False  # so that it shares no layer with the actor
    normalise: bool = False  # observations and returns, by their running mean and variance
