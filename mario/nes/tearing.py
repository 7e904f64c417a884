"""Whole pictures from nes-py's torn ones.

Its frame is a dot or two longer than the picture's, so it stops a little further down the screen
each time, and all above the beam already belongs to the next picture. Halfway through a game, that
is half of the screen. The buffer as it was a frame before still has that part of this picture.
"""

from typing import NamedTuple

import numpy as np

from mario.nes.console import HEIGHT, WIDTH, Bytes

DOTS_A_LINE = 341
DOTS_A_PICTURE = 262 * DOTS_A_LINE - 0.5  # every other one drops a dot, unless it is blank
GAIN, BLANK_GAIN = 1.5, 1.0  # dots a frame
STATUS_LINE = 20  # is of one colour only in a blank picture


class Untorn(NamedTuple):
    picture: Bytes  # the last whole one
    buffer: Bytes  # nes-py's, at that moment
    beam: float  # dots since the line before the picture's first began

    @classmethod
    def at_power_on(cls) -> "Untorn":
        black = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        return cls(black, black, 0)

    def after(self, screen: Bytes) -> "Untorn":
        """Given nes-py's buffer a frame later. It hides where the beam is, so this counts."""
        blank = (screen[STATUS_LINE] == screen[STATUS_LINE, 0]).all()
        beam = (self.beam + (BLANK_GAIN if blank else GAIN)) % DOTS_A_PICTURE
        line, x = divmod(int(beam) - DOTS_A_LINE, DOTS_A_LINE)
        buffer = np.stack([screen[..., channel] for channel in range(3)], -1)  # faster than `copy`
        picture = buffer.copy()
        if 0 <= line < HEIGHT:
            picture[:line], picture[line, :x] = self.buffer[:line], self.buffer[line, :x]
        return Untorn(picture, buffer, beam)
