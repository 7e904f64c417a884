"""Actions as lists of button names, and the wrapper that numbers them."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from mario.base.errors import MarioError, require_choice
from mario.envs.pads import name_of
from mario.envs.smb.actions import ACTION_SETS
from mario.nes.console import Button

Keys = dict[tuple[int, ...], int]

PADS = 256  # the ways to hold eight buttons
BUTTONS = {
    **{name: Button[name.upper()] for name in ("right", "left", "down", "up", "start", "select")},
    **{"B": Button.B, "A": Button.A, "NOOP": Button.NONE},
}
KEYBOARD = dict(zip(b"dasw\r po", BUTTONS.values(), strict=False))

RIGHT_ONLY, SIMPLE_MOVEMENT, COMPLEX_MOVEMENT = (
    [name_of(buttons).split("+") if buttons else ["NOOP"] for buttons in ACTION_SETS[name]]
    for name in ("right", "simple", "complex")
)


def keys_to_actions(pads: Sequence[int]) -> Keys:
    """For Gymnasium's `play`: the keys of each action, given the buttons that each holds."""
    return {
        tuple(sorted(key for key, button in KEYBOARD.items() if button & pad)): action
        for action, pad in enumerate(pads)
    }


class Joypad:
    """What JoypadSpace does, under Gymnasium's Wrapper or the old gym's."""

    env: Any

    def _number(self, actions: Sequence[Sequence[str]]) -> int:
        if not len(actions) or any(isinstance(names, str) for names in actions):
            raise MarioError(
                "JoypadSpace takes a list of lists of buttons, such as "
                f"[['right'], ['right', 'A']], not {actions!r}."
            )
        for names in actions:
            for name in names:
                require_choice("button", name, BUTTONS)
        self._pads = [int(sum({BUTTONS[name] for name in names})) for names in actions]
        self._meanings = [" ".join(names) for names in actions]
        return len(actions)

    @classmethod
    def buttons(cls) -> list[str]:
        return list(BUTTONS)

    def step(self, action: Any) -> Any:
        return self.env.step(self._pads[checked_action(action, len(self._pads))])

    def get_action_meanings(self) -> list[str]:
        return list(self._meanings)

    def get_keys_to_action(self) -> Keys:
        return keys_to_actions(self._pads)


class JoypadSpace(Joypad, gymnasium.Wrapper, RecordConstructorArgs):
    """Action n holds the buttons that `actions[n]` names."""

    def __init__(self, env: gymnasium.Env, actions: Sequence[Sequence[str]]) -> None:
        RecordConstructorArgs.__init__(self, actions=actions)
        gymnasium.Wrapper.__init__(self, env)
        self.action_space = gymnasium.spaces.Discrete(self._number(actions))


def checked_action(action: Any, count: int) -> int:
    """As a plain number. It may come as NumPy's or torch's."""
    try:
        if 0 <= (number := int(action)) < count and number == action:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise MarioError(f"An action is one whole number from 0 to {count - 1}, not {action!r}.")
