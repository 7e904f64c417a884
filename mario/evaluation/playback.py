"""Playing frames in a window, with pause, single step, fast-forward and mute."""

from collections.abc import Callable, Sequence

import numpy as np

from mario.base.window import Window
from mario.nes.sound import NO_SOUND, SAMPLE_RATE, Samples

KEYS = "Space: pause   . (period): step   hold F: fast   Esc: quit"
FAST = 8  # times the game's speed, if the machine can


class Closed(Exception):
    """The user has closed the window."""


class Playback:
    def __init__(self, window: Window, on_key: Callable[[str, bool], None] | None = None) -> None:
        """`on_key` hears of every key that goes down or up, in its turn among the single steps."""
        self._window, self._on_key = window, on_key
        self.paused, self._fast, self._skipped = False, False, 0
        self._has_sound = False
        self._events: list[tuple[str, bool]] = []

    def show(
        self, frame: np.ndarray, fps: float, lines: Sequence[str], sound: Samples = NO_SOUND
    ) -> None:
        """The frame's sound is heard only at the game's own speed."""
        self._has_sound = len(sound) > 0
        if self._has_sound and not (self.paused or self._fast):
            self._window.play(sound, SAMPLE_RATE)
        self._skipped = (self._skipped + 1) % FAST if self._fast else 0
        if not self._skipped:
            self._window.show(frame, 0 if self.paused else fps, [*lines, self._keys()])

    def wait(self, redraw: Callable[[], tuple[np.ndarray, Sequence[str]]]) -> None:
        """Take in the keys, and return once the next step may be played."""
        while True:
            self._events += self._window.events()
            if self._window.closed and not self._events:
                raise Closed
            if self._take_keys() or not self.paused:
                return
            frame, lines = redraw()
            self._window.show(frame, 50, [*lines, self._keys()])

    def _keys(self) -> str:
        keys = KEYS.replace("pause", "go on") if self.paused else KEYS
        if not (self._has_sound and self._window.can_play):
            return keys
        return f"{keys}   M: {'sound' if self._window.mute else 'mute'}"

    def _take_keys(self) -> bool:
        """True at a single step, which leaves later keys for the next."""
        while self._events:
            key, down = self._events.pop(0)
            if self._on_key:
                self._on_key(key, down)
            self._fast = down if key == "f" else self._fast
            self.paused ^= down and key == "space"
            self._window.mute ^= down and key == "m"
            if down and key == ".":
                self.paused = True
                return True
        return False
