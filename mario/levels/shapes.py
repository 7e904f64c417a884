"""Drawing what takes several blocks, as the game draws it. `blocks` is [ROWS, width] of Block."""

import numpy as np
from numpy.typing import NDArray

from mario.levels.level import IS_SCENERY, ROWS, Block

Blocks = NDArray[np.uint8]

GROUND_ROW = 11  # the top of the usual ground
WALL_ROW = 5  # the top of a castle's outer wall

IS_SOLID = ~IS_SCENERY
IS_SOLID[[Block.COIN, Block.WATER_COIN, Block.HIDDEN_COIN, Block.HIDDEN_LIFE]] = False
IS_SOLID[[Block.POLE, Block.POLE_BALL, Block.AXE]] = False

_CASTLE_PARTS = {
    " ": Block.EMPTY,
    "^": Block.BATTLEMENT,
    "=": Block.BATTLEMENT_ON_WALL,
    "#": Block.WALL,
    "]": Block.WINDOW_RIGHT,
    "[": Block.WINDOW_LEFT,
    "n": Block.DOOR_TOP,
    "H": Block.DOOR,
}
_LARGE_CASTLE = np.array(
    [
        [_CASTLE_PARTS[part] for part in row]
        for row in (
            "   ^^^   ",
            "   ]#[   ",
            "  ^===^  ",
            "  ##n##  ",
            "  ##H##  ",
            "^^=====^^",
            "###n#n###",
            "###H#H###",
            "#########",
            "##n#n#n##",
            "##H#H#H##",
        )
    ],
    np.uint8,
)
_SMALL_CASTLE = _LARGE_CASTLE[:5, 2:-2]


def paint(part: Blocks, scenery: int | Blocks) -> None:
    """Put scenery behind whatever this part of a level already has."""
    np.copyto(part, scenery, "unsafe", where=part == 0)


def pipe(blocks: Blocks, column: int, top: int, bottom: int) -> None:
    """`bottom` is the row that the pipe stands on."""
    blocks[top:bottom, column : column + 2] = Block.PIPE_LEFT, Block.PIPE_RIGHT
    blocks[top, column : column + 2] = Block.PIPE_TOP_LEFT, Block.PIPE_TOP_RIGHT


def side_pipe(blocks: Blocks, column: int, floor: int) -> None:
    """A pipe 4 columns wide, which opens to the left and turns up out of the screen."""
    blocks[:floor, column + 2 : column + 4] = Block.PIPE_LEFT, Block.PIPE_RIGHT
    blocks[floor - 2 : floor, column : column + 3] = (
        (Block.SIDE_MOUTH_TOP, Block.SIDE_PIPE_TOP, Block.SIDE_JOINT_TOP),
        (Block.SIDE_MOUTH_BOTTOM, Block.SIDE_PIPE_BOTTOM, Block.SIDE_JOINT_BOTTOM),
    )


def cannon(blocks: Blocks, column: int, top: int, bottom: int) -> None:
    parts = [Block.CANNON, Block.CANNON_NECK] + [Block.CANNON_BASE] * ROWS
    blocks[top:bottom, column] = parts[: bottom - top]


def treetop(blocks: Blocks, column: int, row: int, width: int) -> None:
    middle = [Block.TREETOP] * (width - 2)
    blocks[row, column : column + width] = Block.TREETOP_LEFT, *middle, Block.TREETOP_RIGHT
    paint(blocks[row + 1 :, column + 1 : column + width - 1], Block.TREETOP_TRUNK)


def mushroom(blocks: Blocks, column: int, row: int, width: int) -> None:
    middle = [Block.MUSHROOM] * (width - 2)
    blocks[row, column : column + width] = Block.MUSHROOM_LEFT, *middle, Block.MUSHROOM_RIGHT
    stem = blocks[row + 1 :, column + width // 2]
    paint(stem[:1], Block.MUSHROOM_STEM_TOP)
    paint(stem[1:], Block.MUSHROOM_STEM)


def bridge(blocks: Blocks, column: int, row: int, width: int) -> None:
    blocks[row, column : column + width] = Block.BRIDGE
    paint(blocks[row - 1, column : column + width], Block.BRIDGE_RAIL)


def pole(blocks: Blocks, column: int) -> None:
    blocks[:GROUND_ROW, column] = Block.POLE_BALL, *[Block.POLE] * 9, Block.STAIR


def castle(blocks: Blocks, door: int, large: bool = False) -> None:
    """A castle in the background, with its middle in the column `door`."""
    picture = _LARGE_CASTLE if large else _SMALL_CASTLE
    height, width = picture.shape
    left = door - width // 2
    part = blocks[GROUND_ROW - height : GROUND_ROW, max(left, 0) : left + width]
    paint(part, picture[:, max(-left, 0) :][:, : part.shape[1]])


def wall(blocks: Blocks, column: int, width: int) -> None:
    """A castle's outer wall, in the background."""
    paint(blocks[WALL_ROW, column : column + width], Block.BATTLEMENT)
    paint(blocks[WALL_ROW + 1 : GROUND_ROW, column : column + width], Block.WALL)
