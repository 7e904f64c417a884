"""The action sets: the buttons that each action holds."""

from mario.envs.pads import nearest_of
from mario.nes.console import Button

_RIGHT = (
    Button.NONE,
    Button.RIGHT,
    Button.RIGHT | Button.A,
    Button.RIGHT | Button.B,
    Button.RIGHT | Button.A | Button.B,
)
_SIMPLE = (*_RIGHT, Button.A, Button.LEFT)
_COMPLEX = (
    *_SIMPLE,
    Button.LEFT | Button.A,
    Button.LEFT | Button.B,
    Button.LEFT | Button.A | Button.B,
    Button.DOWN,
    Button.UP,
)
# The fewest that clear every stage: one of them needs a pipe.
_PIPES = (*_SIMPLE, Button.DOWN)

ACTION_SETS = {"right": _RIGHT, "simple": _SIMPLE, "pipes": _PIPES, "complex": _COMPLEX}
ALL_ACTIONS = "complex"  # the set that holds every other


def nearest_action(buttons: int, action_set: str) -> int:
    return nearest_of(buttons, ACTION_SETS[action_set])
