"""Which bytes of RAM rose and fell while a game was played: where to look for a score or lives."""

import numpy as np

from mario.nes.console import RAM_SIZE
from mario.nes.native import NativeConsole

ADDRESSES = np.r_[:RAM_SIZE, 0x6000:0x8000].astype(np.uint16)  # the console's and the cartridge's
MOST_LISTED, ACROSS = 80, 4


class RamChanges:
    """It follows a console's first machine from now on."""

    def __init__(self, console: NativeConsole) -> None:
        self._console = console
        self._first = self._last = console.gather(ADDRESSES)[0]
        self._rises, self._falls = np.zeros((2, len(ADDRESSES)), np.int64)

    def look(self) -> None:
        """Call it after each frame."""
        now = self._console.gather(ADDRESSES)[0]
        self._rises += now > self._last
        self._falls += now < self._last
        self._last = now

    def describe(self) -> str:
        """A counter that carries into another byte goes both ways, but that other byte does not."""
        rose, fell = self._rises * (self._falls == 0), self._falls * (self._rises == 0)
        return "\n".join([*self._listed("rose", rose), *self._listed("fell", fell)])

    def _listed(self, verb: str, times: np.ndarray) -> list[str]:
        found = np.argsort(-times, kind="stable")[: np.count_nonzero(times)]
        cells = [
            f"{ADDRESSES[i]:#06x} {self._first[i]:>3} to {self._last[i]:<3} x{times[i]:<4}"
            for i in found[:MOST_LISTED]
        ]
        rows = ["  ".join(cells[i : i + ACROSS]).rstrip() for i in range(0, len(cells), ACROSS)]
        if len(found) > MOST_LISTED:
            rows.append(f"and {len(found) - MOST_LISTED} more. Press L just before and after.")
        return [f"Bytes that only {verb}, and how often:" + ("" if rows else " none."), *rows]
