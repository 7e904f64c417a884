"""From a batch's actions to the buttons of each frame, which a protocol may make late."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mario.base.errors import MarioError
from mario.envs.chance import Chance
from mario.nes.console import Button, Bytes


class Pads:
    def __init__(self, actions: Sequence[Button], skip: int, chance: Chance) -> None:
        machines, self._chance = len(chance.generators), chance
        self._buttons = np.array(actions, np.uint8)[:, None].repeat(skip, 1)
        self._first_frames = np.tri(skip + 1, skip, -1, bool)  # row n marks a step's first n
        self.held = np.zeros(machines, np.uint8)
        self.sticky = np.ones(machines, bool)  # the machines whose buttons a protocol may hold up

    def press(self, actions: Any) -> Bytes:
        """[machines, skip]: what each frame of the step holds."""
        actions, count = np.asarray(actions), len(self._buttons)
        valid = actions.shape == self.held.shape and actions.dtype.kind in "iu"
        if not (valid and actions[actions.argmin()] >= 0 and actions[actions.argmax()] < count):
            raise MarioError(
                f"Each environment takes one action from 0 to {count - 1}, not {actions}."
            )
        buttons = self._buttons.take(actions.astype(np.intp, copy=False), 0)
        if self._chance.noise.stickiness:
            late = self._first_frames.take(self._chance.late_frames() * self.sticky, 0, mode="clip")
            np.copyto(buttons, self.held[:, None], where=late)
            self.held[:] = buttons[:, -1]
        return buttons


def name_of(buttons: Button) -> str:
    """Such as `right+A+B`."""
    order = [Button.UP, Button.DOWN, Button.LEFT, Button.RIGHT, Button.A, Button.B]
    order += [Button.SELECT, Button.START]
    names = [str(button.name) for button in order if button & buttons]
    return "+".join(name.lower() if len(name) > 1 else name for name in names) or "nothing"


def nearest_of(buttons: int, choices: Sequence[Button]) -> int:
    """The action that holds the most of these buttons and no others. Left and right come first."""

    def worth(held: Button) -> int:
        steering = 8 * bool(held & (Button.LEFT | Button.RIGHT))
        return -1 if held & ~buttons else steering + 4 * bool(held & Button.A) + held.bit_count()

    return choices.index(max(choices, key=worth))
