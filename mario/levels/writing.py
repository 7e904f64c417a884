"""Writing a level as 16 rows of the Mario AI Framework's symbols. text.py reads them."""

import numpy as np

from mario.levels.level import IS_SCENERY, Area, Block, Kind, Level
from mario.levels.text import BLOCKS, ENEMIES, FINISH, HIDDEN_ROWS, START

# Of a block's or an enemy's several symbols, the first is written.
_OF_BLOCK = {block: symbol for symbol, block in reversed(BLOCKS.items())} | {
    **dict.fromkeys([Block.PIPE_TOP_LEFT, Block.PIPE_TOP_RIGHT], "t"),
    **dict.fromkeys([Block.PIPE_LEFT, Block.PIPE_RIGHT], "t"),
    **dict.fromkeys([Block.TREETOP_LEFT, Block.TREETOP_RIGHT], "%"),
    Block.CANNON_NECK: "b",
    Block.PLAIN_BRICK: "S",
    Block.PLAIN_BRICK_COINS: "C",
    Block.PLAIN_BRICK_POWER: "U",
    Block.PLAIN_BRICK_LIFE: "L",
    Block.WATER_COIN: "o",
    **dict.fromkeys([Block.CASTLE_STONE, Block.SEA_ROCK], "X"),
    **dict.fromkeys([Block.MUSHROOM_LEFT, Block.MUSHROOM, Block.MUSHROOM_RIGHT], "%"),
    **dict.fromkeys([Block.MUSHROOM_STEM_TOP, Block.MUSHROOM_STEM], "|"),
    **dict.fromkeys([Block.BRICK_STAR, Block.PLAIN_BRICK_STAR], "U"),
    **dict.fromkeys([Block.POLE, Block.POLE_BALL, Block.AXE], "-"),
}
_OF_ENEMY = {kind: symbol for symbol, kind in reversed(ENEMIES.items())}
_NEAREST_ENEMY = {Kind.BUZZY_BEETLE: "k", Kind.HAMMER_BRO: "k", Kind.FLYING_PARATROOPA: "K"}
_OTHER_ENDS = [Block.AXE, Block.SIDE_MOUTH_BOTTOM, Block.WATER_MOUTH_BOTTOM]
_LIFT = "%%%"


def to_text(level: Level) -> tuple[str, list[str]]:
    """The text, and the names of the things that have no symbol.

    A lift becomes a platform, an enemy that walks the nearest one, and any other block stone.
    """
    symbols = np.where(IS_SCENERY, "-", "#")
    symbols[list(_OF_BLOCK)] = list(_OF_BLOCK.values())
    grid = symbols[level.blocks]
    lacking = {"spring"} if Block.SPRING in level.blocks else set()
    if level.area is not Area.OVERWORLD:
        lacking.add(level.area.name.lower())

    def mark(symbol: str, column: int, row: int) -> None:
        if column < level.width and grid[row, column] in "-|":
            grid[row, column] = symbol

    for kind, column, row in level.things:
        if kind is Kind.PIRANHA:
            grid[row, column : column + 2] = "T"
        elif kind in _OF_ENEMY:
            mark(_OF_ENEMY[kind], column, row)
        elif kind not in (Kind.SCROLL_STOP, Kind.STOP_FRENZY):
            lacking.add(kind.name.lower().replace("_", " "))
            stand_in = _LIFT if "LIFT" in kind.name else _NEAREST_ENEMY.get(kind, "")
            for offset, symbol in enumerate(stand_in):
                mark(symbol, column + offset, row)
    mark(START, *level.start)
    for row, column in np.argwhere(level.blocks == Block.POLE)[-1:]:
        grid[row, column] = FINISH
    for column in np.flatnonzero(np.isin(level.blocks, _OTHER_ENDS).any(0))[-1:]:
        if FINISH not in grid:  # the text stops there, so that its pole comes next
            grid = grid[:, :column]
    rows = ["-" * grid.shape[1]] * HIDDEN_ROWS + ["".join(row) for row in grid]
    return "\n".join(rows) + "\n", sorted(lacking)
