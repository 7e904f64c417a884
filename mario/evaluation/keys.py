"""The NES's pad, on a keyboard or a gamepad."""

from mario.nes.console import Button

BUTTONS = {
    **{name: Button[name.upper()] for name in ("left", "right", "up", "down")},
    **{f"pad {name}": Button[name.upper()] for name in ("left", "right", "up", "down")},
    **dict.fromkeys(("x", "pad 0", "pad 1"), Button.A),
    **dict.fromkeys(("z", "pad 2", "pad 3"), Button.B),
    **dict.fromkeys(("right shift", "pad 6"), Button.SELECT),
    **dict.fromkeys(("return", "pad 7"), Button.START),
}


class Keys:
    def __init__(self) -> None:
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # since the last step, though perhaps let go already

    def note(self, key: str, down: bool) -> None:
        (self._held.add if down else self._held.discard)(key)
        if down:
            self._tapped.add(key)

    def buttons(self) -> int:
        """The buttons of the next step."""
        keys, self._tapped = self._held | self._tapped, set()
        return sum({BUTTONS[key] for key in keys & BUTTONS.keys()})
