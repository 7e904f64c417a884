"""The action sets: the buttons that each action holds."""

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


def name_of(buttons: Button) -> str:
    """Such as `right+A+B`."""
    order = Button.UP, Button.DOWN, Button.LEFT, Button.RIGHT, Button.A, Button.B
    names = [str(button.name) for button in order if button & buttons]
    return "+".join(name.lower() if len(name) > 1 else name for name in names) or "nothing"


def nearest_action(buttons: int, action_set: str) -> int:
    """The action that holds the most of these buttons and no others. Left and right come first."""

    def worth(held: Button) -> int:
        steering = 8 * bool(held & (Button.LEFT | Button.RIGHT))
        return -1 if held & ~buttons else steering + 4 * bool(held & Button.A) + held.bit_count()

    choices = ACTION_SETS[action_set]
    return choices.index(max(choices, key=worth))
