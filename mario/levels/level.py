"""A level of Super Mario Bros. as plain data. docs/levels.md describes it.

Rows count down from the top and columns from the left, both from 0. The usual ground fills rows 11
and 12, so whoever stands on it is in row 10.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mario.base.errors import MarioError

ROWS, SCREEN_COLUMNS = 13, 16
MOST_COLUMNS, MOST_EXIT_COLUMNS = 432, 48  # of a level, and of the room behind its side pipe
MOST_THINGS = 400  # in both together
CLOCKS = (400, 300, 200)
WORLDS = range(1, 9)


class Block(IntEnum):
    """The game's own numbers for its 16x16 metatiles."""

    EMPTY = 0x00

    # Solid.
    GROUND, STAIR, CASTLE_STONE, SEA_ROCK, CLOUD, USED = 0x54, 0x61, 0x62, 0x69, 0x88, 0xC4
    PIPE_TOP_LEFT, PIPE_TOP_RIGHT, PIPE_LEFT, PIPE_RIGHT = 0x12, 0x13, 0x14, 0x15
    TREETOP_LEFT, TREETOP, TREETOP_RIGHT = 0x16, 0x17, 0x18
    MUSHROOM_LEFT, MUSHROOM, MUSHROOM_RIGHT = 0x19, 0x1A, 0x1B
    BRIDGE, CASTLE_BRIDGE, CORAL = 0x63, 0x89, 0x22
    CANNON, CANNON_NECK, CANNON_BASE = 0x64, 0x65, 0x66  # the first fires, except under water
    SPRING, SPRING_BASE = 0x67, 0x68  # one above the other

    # Struck from below. A plain brick lacks the bright top edge, as all do off the overworld.
    BRICK, PLAIN_BRICK = 0x51, 0x52
    QUESTION_COIN, QUESTION_POWER, HIDDEN_COIN, HIDDEN_LIFE = 0xC0, 0xC1, 0x5F, 0x60
    BRICK_POWER, BRICK_STAR, BRICK_COINS, BRICK_LIFE = 0x55, 0x57, 0x58, 0x59
    PLAIN_BRICK_POWER, PLAIN_BRICK_STAR = 0x5A, 0x5C
    PLAIN_BRICK_COINS, PLAIN_BRICK_LIFE = 0x5D, 0x5E

    COIN, WATER_COIN = 0xC2, 0xC3

    # The ways to end. A pole has its ball in row 0, and a STAIR in row 10 under it.
    POLE_BALL, POLE, AXE = 0x24, 0x25, 0xC5
    # Mario walks into a mouth from its left, on the block under it, and comes to `Level.exit_room`.
    SIDE_MOUTH_TOP, SIDE_PIPE_TOP, SIDE_JOINT_TOP = 0x1C, 0x1D, 0x1E
    SIDE_MOUTH_BOTTOM, SIDE_PIPE_BOTTOM, SIDE_JOINT_BOTTOM = 0x1F, 0x20, 0x21
    WATER_MOUTH_TOP, WATER_MOUTH_BOTTOM = 0x6B, 0x6C

    # Scenery, which nothing touches. Water is lava in a castle.
    WAVES, WATER, BLACK = 0x86, 0x87, 0x01
    TREETOP_TRUNK, MUSHROOM_STEM_TOP, MUSHROOM_STEM = 0x4C, 0x4F, 0x50
    BRIDGE_RAIL, CHAIN, FENCE = 0x0B, 0x0C, 0x4D
    ROPE, LEVEL_ROPE, PULLEY_LEFT, PULLEY_RIGHT = 0x40, 0x41, 0x42, 0x43
    BATTLEMENT, BATTLEMENT_ON_WALL, WALL = 0x45, 0x49, 0x47
    WINDOW_LEFT, WINDOW_RIGHT, DOOR_TOP, DOOR = 0x46, 0x48, 0x4A, 0x4B
    BUSH_LEFT, BUSH, BUSH_RIGHT = 0x02, 0x03, 0x04
    HILL_LEFT, HILL_SPOTS_RIGHT, HILL_TOP = 0x05, 0x06, 0x07
    HILL_RIGHT, HILL_SPOTS_LEFT, HILL = 0x08, 0x09, 0x0A
    TALL_TREE_TOP, TALL_TREE_BOTTOM, SHORT_TREE, TREE_TRUNK = 0x0D, 0x0F, 0x0E, 0x4E
    SKY_CLOUD_TOP_LEFT, SKY_CLOUD_TOP, SKY_CLOUD_TOP_RIGHT = 0x80, 0x81, 0x82
    SKY_CLOUD_BOTTOM_LEFT, SKY_CLOUD_BOTTOM, SKY_CLOUD_BOTTOM_RIGHT = 0x83, 0x84, 0x85


_NUMBERS = np.arange(256)
IS_BLOCK = np.isin(_NUMBERS, list(Block))
# Each quarter of the numbers has a palette, and begins with scenery.
IS_SCENERY = np.repeat([0x10, 0x51, 0x88, 0xC0], 64) > _NUMBERS


class Kind(IntEnum):
    """Enemies, lifts and the like. The game has room for five at once, and skips any more."""

    # The row is that of the feet.
    GOOMBA, GREEN_KOOPA, RED_KOOPA, BUZZY_BEETLE, SPINY, HAMMER_BRO = 6, 0, 3, 2, 0x13, 5
    HOPPING_PARATROOPA, RED_PARATROOPA, FLYING_PARATROOPA = 0x0E, 0x0F, 0x10
    BLOOPER, GREY_CHEEP, RED_CHEEP, BULLET_BILL = 0x07, 0x0A, 0x0B, 0x08
    LAKITU = 0x11  # in row 1. He comes back until STOP_FRENZY
    BOWSER = 0x2D  # in row 7: he lands on row 8, whatever is there
    PIRANHA = 0x0D  # at its PIPE_TOP_LEFT. A column has one at most

    # At the block that it turns on. The first three turn clockwise.
    FIREBAR, FAST_FIREBAR, LONG_FIREBAR = 0x1B, 0x1C, 0x1F
    REVERSE_FIREBAR, FAST_REVERSE_FIREBAR = 0x1D, 0x1E

    # At the left end, with the lift's top at the top of that row.
    # Balance lifts come in pairs, the left one first. Each hangs under the next column's middle.
    BALANCE_LIFT = 0x24
    VERTICAL_LIFT, HORIZONTAL_LIFT = 0x25, 0x28  # to and fro
    RISING_LIFT, SINKING_LIFT = 0x26, 0x27  # off one edge of the screen and on at the other
    SMALL_RISING_LIFTS, SMALL_SINKING_LIFTS = 0x2B, 0x2C  # likewise, two, on the next column
    FALLING_LIFT, RIDING_LIFT = 0x29, 0x2A  # down, or to the right, once Mario is on

    # The row is not used. A frenzy begins a little before its column comes into sight.
    PODOBOO, TOAD = 0x0C, 0x35
    FLYING_CHEEP_FRENZY, FLAME_FRENZY, STOP_FRENZY = 0x14, 0x15, 0x18
    BULLET_FRENZY = 0x17  # under water it is of cheeps
    SCROLL_STOP = 0x40  # the screen's right edge stops near here, as it does at the level's end


class Thing(NamedTuple):
    kind: Kind
    column: int
    row: int = 0


class Area(IntEnum):
    """It sets the colours, and whether Mario swims.

    Under water, EMPTY is drawn as water. A pit there, which is EMPTY in rows 11 and 12, has a
    whirlpool that draws him down, unless it begins on the first screen.
    """

    WATER, OVERWORLD, UNDERGROUND, CASTLE = range(4)


class Palette(IntEnum):
    USUAL, NIGHT, SNOW, NIGHT_SNOW, GREY, MUSHROOM = 0, 4, 5, 6, 7, 8


class Scenery(IntEnum):
    """What the game draws where the level is EMPTY. It repeats every 48 columns."""

    NONE, CLOUDS, HILLS, FENCES = range(4)


class Backdrop(IntEnum):
    """In front of the scenery: a wall in rows 5 to 10, or water or lava in rows 11 and 12."""

    NONE, WALL, SEA = range(3)


@dataclass(frozen=True, eq=False)
class Level:
    blocks: NDArray[np.uint8]  # [ROWS, width] of Block
    things: Sequence[Thing] = ()
    area: Area = Area.OVERWORLD
    palette: Palette = Palette.USUAL
    scenery: Scenery = Scenery.NONE
    backdrop: Backdrop = Backdrop.NONE
    clock: int = 400
    # From world 6 on, lifts are shorter, enemies fire more often, and Bowser throws hammers.
    world: int = 1
    start: tuple[int, int] = (2, 10)  # the column and row of Mario's feet, on the first screen
    # Where a side pipe leads: he rises out of a pipe whose top is at columns 3 and 4 of row 9.
    # Its clock, world, start and exit_room are not used. None gives a plain room with a pole.
    exit_room: "Level | None" = None

    def __post_init__(self) -> None:
        blocks = self.blocks
        if not isinstance(blocks, np.ndarray) or blocks.dtype != np.uint8 or blocks.ndim != 2:
            raise MarioError("A level's blocks are a NumPy array of uint8, rows by columns.")
        if len(blocks) != ROWS or not SCREEN_COLUMNS <= self.width <= MOST_COLUMNS:
            raise MarioError(
                f"A level has {ROWS} rows and {SCREEN_COLUMNS} to {MOST_COLUMNS} columns, not "
                f"{len(blocks)} and {self.width}."
            )
        if not (known := IS_BLOCK.take(blocks)).all():
            row, column = np.argwhere(~known)[0]
            raise MarioError(f"{blocks[row, column]}, in row {row}, column {column}, is no Block.")
        for kind, column, row in self.things:
            if not (isinstance(kind, Kind) and 0 <= column < self.width and 0 <= row < ROWS):
                raise MarioError(
                    f"{kind!r}, in row {row}, column {column}, is no Kind or is outside the level."
                )
        if not (0 <= self.start[0] < SCREEN_COLUMNS and 0 <= self.start[1] < ROWS):
            raise MarioError(f"Mario starts on the first screen, not at {self.start}.")
        if self.clock not in CLOCKS or self.world not in WORLDS:
            raise MarioError(
                f"A level's clock is 200, 300 or 400 and its world 1 to 8, not {self.clock} and "
                f"{self.world}."
            )
        room = self.exit_room
        if room and room.width > MOST_EXIT_COLUMNS:
            raise MarioError(f"An exit room has at most {MOST_EXIT_COLUMNS} columns.")
        if len(self.things) + len(room.things if room else ()) > MOST_THINGS:
            raise MarioError(f"A level has at most {MOST_THINGS} enemies, lifts and the like.")

    @property
    def width(self) -> int:
        return self.blocks.shape[1]
