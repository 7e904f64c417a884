"""Wrappers that Gymnasium lacks.

FrameStack, GreyResize and PreviousAction wrap a batch, and follow same-step autoreset, `final_obs`
included. PixelsAndVector and StandardActions wrap a single environment.
"""

from wrappers.frame_stack import FrameStack
from wrappers.grey_resize import GreyResize
from wrappers.pixels_and_vector import PixelsAndVector
from wrappers.previous_action import PreviousAction
from wrappers.standard_actions import StandardActions

__all__ = ["FrameStack", "GreyResize", "PixelsAndVector", "PreviousAction", "StandardActions"]
