"""What decides a whole game, though it makes little difference to one stage.

A hundred coins are a life. And the screen stops for a moment whenever Mario bumps into a wall, and
never catches up. Near its edge he can't see what is coming, and a pole that he touches there locks
the game up. Both come too long after the bump for a discounted return to blame it.
"""

import numpy as np
from numpy.typing import NDArray

from mario.envs.smb import ram
from mario.envs.smb.game import Game
from mario.nes.console import Bytes

# Pixels from the screen's left edge. It holds him at 112.
FREE_UP_TO, LOCKS_UP_PAST = 160, 216
PIXEL_COST = 0.01  # where a death costs 1


class GameStakes:
    def __init__(self, game: Game, coin_reward: float = 0.0) -> None:
        self._game, self._coin_reward = game, coin_reward
        self._x, self._coins = _read(game.ram)

    def begin(self, machine: int) -> None:
        self._x[machine], self._coins[machine] = _read(self._game.ram[machine])

    def rewards(self) -> NDArray[np.float64]:
        """Of each machine's last step. Walking back earns a drift's cost back; a pipe does not."""
        x, coins = self._x, self._coins
        self._x, self._coins = _read(self._game.ram)
        avoidable = (self._game.ram[:, ram.SCROLL_LOCK] == 0) & ~self._game.cuts
        taken = (self._coins - coins) % ram.COINS_FOR_A_LIFE
        return self._coin_reward * taken - PIXEL_COST * (self._x - x) * avoidable

    def locked_up(self) -> NDArray[np.bool_]:
        """Those at a pole that they will never leave. It clears the stage, and loses the game."""
        memory = self._game.ram
        at_the_pole = memory[:, ram.PLAYER_STATE] == ram.ON_FLAGPOLE
        return at_the_pole & (ram.x_on_screen(memory) > LOCKS_UP_PAST)


def _read(memory: Bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    x = np.maximum(ram.x_on_screen(memory), FREE_UP_TO, dtype=np.int64)
    return x, memory[..., ram.COINS].astype(np.int64)
