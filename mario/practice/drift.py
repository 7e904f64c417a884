"""The cost of drifting towards the screen's right edge.

The screen stops for a moment whenever Mario bumps into a wall, and never catches up. Near its edge
he can't see what is coming, and a pole that he touches there locks the game up. Both come too long
after the bump for a discounted return to blame it.
"""

import numpy as np
from numpy.typing import NDArray

from mario.envs.smb import ram
from mario.envs.smb.game import Game

FREE_UP_TO = 160  # pixels from the left edge. The screen holds him at 112, and locks up past 216
PIXEL_COST = 0.01  # where a death costs 1


class Drift:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._x = self._counted_x()

    def begin(self, machine: int) -> None:
        self._x[machine] = self._counted_x()[machine]

    def cost(self) -> NDArray[np.float64]:
        """Of each machine's last step. Walking back earns it back; a pipe does not."""
        before, self._x = self._x, self._counted_x()
        avoidable = (self._game.ram[:, ram.SCROLL_LOCK] == 0) & ~self._game.cuts
        return PIXEL_COST * (self._x - before) * avoidable

    def _counted_x(self) -> NDArray[np.int64]:
        return np.maximum(ram.x_on_screen(self._game.ram), FREE_UP_TO, dtype=np.int64)
