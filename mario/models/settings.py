"""The network's settings. They need no torch, so `--help` starts fast."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from mario.base.limits import Size

# For each layer: channels, kernel, stride.
Convolutions = Annotated[tuple[tuple[Size, Size, Size], ...], Meta(min_length=1)]


@dataclass(frozen=True)
class NetworkSettings:
    convolutions: Convolutions = ((16, 8, 4), (32, 4, 2))
    """The layers that read pixels, each as channels, kernel and stride; a dense layer follows."""
    hidden: Size = 128
    """Units in that dense layer, and in each of the two layers that read a vector."""
    previous_action: bool = True
    """Tell the policy its own past actions, in Mario."""
    layer_norm: bool = False
    """Normalise the dense layer's sums of the pixels."""
    blocks: Annotated[int, Meta(ge=0, le=64)] = 0
    """Residual blocks after the encoder, of two dense layers each."""
    encoder: str | None = None
    """Your own encoder, as module:name, in place of the convolutions and the dense layer."""
    eye: bool = False
    """Read Mario's pixels with an eye, which only the recipe for generated levels can train."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    separate_critic: bool = False
    """Give the critic layers of its own, so that it shares none with the actor."""
    normalise: bool = False
    """Scale observations and returns by their running mean and variance."""
