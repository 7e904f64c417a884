"""Wrappers that Gymnasium lacks, under their public names.

Their code is in `mario/envs/wrappers/`, so that a `wrappers.py` of your own can't break `mario`.
"""

import sys

from mario.envs import wrappers as _package
from mario.envs.wrappers import (
    FrameStack,
    GreyResize,
    Halves,
    PixelsAndVector,
    PreviousAction,
    StandardActions,
)

__all__ = [
    "FrameStack",
    "GreyResize",
    "Halves",
    "PixelsAndVector",
    "PreviousAction",
    "StandardActions",
]

for _name in (
    "frame_stack",
    "grey_resize",
    "pixels_and_vector",
    "previous_action",
    "standard_actions",
):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = getattr(_package, _name)
