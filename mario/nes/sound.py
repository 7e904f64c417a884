"""The sound of one machine. native/sound/ makes it, from what the game tells its sound chip."""

import numpy as np
from numpy.typing import NDArray

from mario import _core
from mario.nes.console import Console
from mario.nes.native import FRAME_END, NativeConsole

Samples = NDArray[np.int16]  # of one channel
SAMPLE_RATE = _core.SAMPLE_RATE
NO_SOUND: Samples = np.empty(0, np.int16)
PAL_FRAME_RATE = 50


class Listener:
    """A machine with no listener makes no sound, and spends no time on it."""

    def __init__(self, console: Console, machine: int, fps: float) -> None:
        """Each frame's sound lasts 1 / `fps` seconds. At 50, the pitch is a European console's."""
        self._machine = machine
        self._synthesiser = _core.Synthesiser(round(fps) == PAL_FRAME_RATE, fps)
        self._latest = b""
        self._unplayed = np.empty((0, 3), np.int32)  # what a state that was just loaded had set
        self._console = console if isinstance(console, NativeConsole) else None
        if self._console is not None:
            self._console.listen(machine)

    def last_frame(self) -> Samples:
        """The sound that goes with the machine's picture. Frames before it go by unheard.

        nes-py has no sound chip, so that emulator gives NO_SOUND.
        """
        if self._console is None:
            return NO_SOUND
        log, first = np.concatenate([self._unplayed, self._console.heard(self._machine)]), 0
        for end in np.flatnonzero(log[:, 1] == FRAME_END).tolist():
            self._latest = self._synthesiser.play_frame(log[first:end], log.item(end, 0))
            first = end + 1
        self._unplayed = log[first:]
        return np.frombuffer(self._latest, np.int16)
