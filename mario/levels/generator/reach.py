"""Whether big Mario can cross a stretch of level, by a cautious model of how he moves.

The model takes microseconds, so the generator can mix pieces freely and throw away what fails. A
set of cells is one integer, with a bit for each cell, row after row. Shifting it by 1 moves every
cell to the right, and shifting it by a row's width moves every cell down.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from mario.levels.level import ROWS
from mario.levels.shapes import IS_SOLID, Blocks

SKY = 4  # rows above the screen, through which a jump may pass
STEPS_BACK = 5  # columns. The screen never scrolls back, so he can't go much further
HIGHEST_SWIM = 2  # the row of his feet


def _cells(grid: NDArray[np.bool_]) -> int:
    packed = np.packbits(grid, bitorder="little")
    return int.from_bytes(packed.tobytes(), "little") << SKY * grid.shape[1]


@cache
def _first_column(width: int) -> int:
    return sum(1 << row * width for row in range(SKY + ROWS))


class Stretch:
    """Columns of a level, the last of which is not yet built. A cell is where Mario's feet are."""

    def __init__(self, blocks: Blocks, footholds: NDArray[np.bool_]) -> None:
        self._width = width = blocks.shape[1]
        self._beyond = _first_column(width) << width - 1
        solid = _cells(IS_SOLID.take(blocks))
        inside = self._beyond - _first_column(width)
        self._free = inside & ~(solid | solid << width)
        on_screen = -1 << SKY * width
        firm = self._free & solid >> width & on_screen
        self._footing = firm | self._free & _cells(footholds)
        # Cells that end a run-up of at least 3 columns, and of 5.
        self._run3 = firm & firm << 1 & firm << 2
        self._run5 = self._run3 & self._run3 << 2

    def walk(self, column: int, rows: Sequence[int]) -> list[int]:
        """The rows in which he can reach the far end, from these rows of this column.

        There are none if he can get anywhere from which there is no way on. A ledge is a run of
        cells with footing, and is known by the cell after its right end. Ledges that end before
        `column` have been judged already, and are left out.
        """
        ahead = self._beyond * 2 - (_first_column(self._width) << column + 1)
        leads: dict[int, int] = {}
        seen, waiting = 0, self._ledges(self._at(column, rows))
        while waiting:
            ledge = waiting & -waiting
            seen |= ledge
            if not ledge & self._beyond:
                leads[ledge] = self._ledges(self._flights(ledge)) & ahead
                waiting |= leads[ledge]
            waiting &= ~seen
        good, before = seen & self._beyond, 0
        while good not in (before, seen):
            before = good
            for ledge, others in reversed(leads.items()):
                if others & good:
                    good |= ledge
        return self._rows_beyond(seen) if good == seen else []

    def swim(self, column: int, rows: Sequence[int]) -> list[int]:
        """As `walk`, under water, by passages at least 3 rows high."""
        width, free = self._width, self._free
        free &= (free << width | free >> width) & -1 << (SKY + HIGHEST_SWIM) * width
        reached, before = self._at(column, rows) & free, 0
        while reached != before:
            before = reached
            reached |= (reached << 1 | reached << width | reached >> width) & free
        return self._rows_beyond(reached << 1)

    def _flights(self, ledge: int) -> int:
        """Every cell that he can pass through after he leaves a ledge near its end."""
        down, free = self._width, self._free
        start = ledge >> 1
        for _ in range(STEPS_BACK):
            start |= start >> 1 & self._footing
        up1 = start >> down & free
        up2 = up1 >> down & free
        up3 = up2 >> down & free
        up4 = up3 >> down & free
        # A jump rises, crosses, then falls. These may cross 6, 5, 4, 3, 2 and 1 columns.
        air = 0
        for tops in (
            up4 & self._run5 >> 4 * down,
            up4 & self._run3 >> 4 * down,
            up4 | up3 & self._run3 >> 3 * down,
            up3 | up2 & self._run3 >> 2 * down,
            up2 | up1,
            start,
        ):
            air |= tops
            air |= air << 1 & free
        air |= start >> 1 & free
        passed = 0
        while air:  # falling, he drifts a column in two rows
            lower = air << down & free
            passed |= air | lower
            air = lower << down & free
            air = (air | air << 1 & free) & ~passed
        return passed

    def _ledges(self, cells: int) -> int:
        """Adding a bit to a run of ones carries to the bit after the run."""
        return (self._footing + (cells & self._footing)) & ~self._footing

    def _at(self, column: int, rows: Sequence[int]) -> int:
        return sum(1 << (SKY + row) * self._width + column for row in rows)

    def _rows_beyond(self, cells: int) -> list[int]:
        cells >>= (SKY + 1) * self._width - 1
        return [row for row in range(ROWS) if cells >> row * self._width & 1]
