"""Wrappers that Gymnasium lacks.

FrameStack, GreyResize and PreviousAction wrap a batch, and follow same-step autoreset, `final_obs`
included. PixelsAndVector and StandardActions wrap a single environment. Halves steps two batches.
"""

from mario.envs.wrappers.frame_stack import FrameStack
from mario.envs.wrappers.grey_resize import GreyResize
from mario.envs.wrappers.halves import Halves
from mario.envs.wrappers.pixels_and_vector import PixelsAndVector
from mario.envs.wrappers.previous_action import PreviousAction
from mario.envs.wrappers.standard_actions import StandardActions

__all__ = [
    "FrameStack",
    "GreyResize",
    "Halves",
    "PixelsAndVector",
    "PreviousAction",
    "StandardActions",
]
