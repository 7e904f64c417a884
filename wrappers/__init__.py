"""Vector wrappers that Gymnasium lacks. All follow same-step autoreset, `final_obs` included."""

from wrappers.frame_stack import FrameStack
from wrappers.grey_resize import GreyResize
from wrappers.previous_action import PreviousAction

__all__ = ["FrameStack", "GreyResize", "PreviousAction"]
