"""The screen as a grid of 16x16 tiles, read from RAM and not from pixels."""

import numpy as np

from mario.envs.smb import ram
from mario.nes.console import Bytes

EMPTY, BLOCK, COIN, ENEMY, OBJECT, MARIO = range(6)
ROWS, COLUMNS, SIDE = 13, 16, 16
TOP = 32  # the y of the first row, which is under the status bar

# By the game's own numbers. Whatever else it keeps among its blocks, Mario can touch.
_OF_BLOCK = np.full(256, BLOCK, np.uint8)
_OF_BLOCK[0], _OF_BLOCK[[0xC2, 0xC3]] = EMPTY, COIN
_OF_ACTOR = np.full(256, OBJECT, np.uint8)  # lifts, power-ups, vines, springs and flags
_OF_ACTOR[:0x24] = _OF_ACTOR[[0x2D, 0x33]] = ENEMY  # those two are Bowser and a cannon's bullet


def tile_grid(memory: Bytes) -> Bytes:
    """[machines, ROWS, COLUMNS], from RAM of [machines, 2048]. It scrolls by whole tiles."""
    machines = np.arange(len(memory))[:, None]

    def wide(high: int, low: int, count: int = 1) -> np.ndarray:
        return memory[:, high : high + count] * np.int64(256) + memory[:, low : low + count]

    first = (wide(ram.SCROLL_PAGE, ram.SCROLL_IN_PAGE) + SIDE // 2) // SIDE
    # The game keeps two pages of blocks, and writes what comes next over what is behind.
    page, column = np.divmod((first + np.arange(COLUMNS)) % (2 * COLUMNS), COLUMNS)
    tops = ram.BLOCKS + page * ROWS * COLUMNS + column
    places = tops[:, None] + COLUMNS * np.arange(ROWS)[:, None]
    grid = _OF_BLOCK[memory[machines[..., None], places]]

    def mark(kinds: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        """Where a kind is not EMPTY. The game counts y from a screen above this one."""
        rows, columns = (y - 256 - TOP) // SIDE, (x + SIDE // 2) // SIDE - first
        seen = (kinds != EMPTY) & (rows >= 0) & (rows < ROWS) & (columns >= 0) & (columns < COLUMNS)
        grid[seen.nonzero()[0], rows[seen], columns[seen]] = kinds[seen]

    # Each actor's position follows Mario's. The offsets reach the middle of the lowest tile.
    slots = np.arange(ram.ACTOR_SLOTS)
    present = memory[:, ram.ACTOR_PRESENT + slots] != 0
    x = wide(ram.X_PAGE, ram.X_IN_PAGE, 1 + ram.ACTOR_SLOTS)
    y = wide(ram.Y_SCREEN, ram.Y_IN_SCREEN, 1 + ram.ACTOR_SLOTS)
    kinds = _OF_ACTOR[memory[:, ram.ACTOR_KIND + slots]] * present
    mark(kinds, x[:, 1:], y[:, 1:] + np.where(kinds == ENEMY, 16, 8))
    feet_and_head = np.where(memory[:, [ram.IS_SMALL]], [MARIO, EMPTY], MARIO)
    mark(feet_and_head, x[:, [0, 0]], y[:, :1] + [24, 8])
    return grid
