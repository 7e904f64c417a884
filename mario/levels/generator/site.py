"""A level while it is being built, from left to right."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mario.levels import shapes
from mario.levels.generator.dice import Dice
from mario.levels.generator.reach import STEPS_BACK, Stretch
from mario.levels.level import MOST_COLUMNS, ROWS, Area, Block, Kind, Thing
from mario.levels.shapes import GROUND_ROW, IS_SOLID

SPARE_COLUMNS = 128  # for a piece that turns out too long, and is taken back
SHORT_LIFTS_FROM = 6  # a world
# The game has room for five things at once. It holds one until it is this far behind the newest.
SLOTS, SLOT_COLUMNS = 5, 22
LIFTS = frozenset(kind for kind in Kind if "LIFT" in kind.name)


class Materials(NamedTuple):
    ground: Block
    mass: Block  # of raised ground and ceilings
    stone: Block  # of stairs and pillars
    brick: Block
    coin: Block


MATERIALS = {
    Area.OVERWORLD: Materials(Block.GROUND, Block.GROUND, Block.STAIR, Block.BRICK, Block.COIN),
    Area.UNDERGROUND: Materials(
        Block.GROUND, Block.PLAIN_BRICK, Block.STAIR, Block.PLAIN_BRICK, Block.COIN
    ),
    Area.CASTLE: Materials._make([Block.CASTLE_STONE] * 4 + [Block.COIN]),
    Area.WATER: Materials._make([Block.SEA_ROCK] * 4 + [Block.WATER_COIN]),
}


class Site:
    """Pieces build at column `x` and move it on. They leave the columns before them alone."""

    def __init__(self, dice: Dice, area: Area, difficulty: float, world: int) -> None:
        self.dice, self.area, self.difficulty, self.world = dice, area, difficulty, world
        self.materials = MATERIALS[area]
        self.blocks = np.zeros((ROWS, MOST_COLUMNS + SPARE_COLUMNS), np.uint8)
        self.footholds = np.zeros(self.blocks.shape, bool)  # where lifts and springs take his feet
        self.things: list[Thing] = []
        self.x = 0
        self.floor = GROUND_ROW  # the top row of the ground
        self.roof = 0  # how many rows the ceiling fills
        self.top = GROUND_ROW  # the row of what was last built to stand on
        self.exits = [GROUND_ROW - 1]  # the rows in which Mario can come to column x - 1
        # These stay the same through a level.
        self.liquid: int | None = None  # the row of the water or lava in pits
        self.piranhas = 0.0  # the share of pipes that have one
        self.tree = shapes.treetop
        self.aloft = False  # whether the level keeps to the sky, with little ground

    def scaled(self, easy: int, hard: int) -> int:
        """A number from `easy` towards `hard`. Only a difficult level goes all the way."""
        roll = self.dice.fraction()
        share = (roll + 0.5 * roll * (1 - roll)) * min(0.35 + 0.8 * self.difficulty, 1)
        steps = min(int(share * (abs(hard - easy) + 1)), abs(hard - easy))
        return easy + steps if hard > easy else easy - steps

    def risk(self, probability: float) -> bool:
        """True with this probability at difficulty 1, and less often below."""
        return self.dice.chance(probability * (0.1 + 0.9 * self.difficulty))

    @property
    def lift_width(self) -> int:
        return 2 if self.area is Area.CASTLE or self.world >= SHORT_LIFTS_FROM else 3

    def fill(self, block: int, column: int, row: int, width: int = 1, height: int = 1) -> None:
        self.blocks[max(row, 0) : max(row + height, 0), column : column + width] = int(block)

    def put(self, kind: Kind, column: int, row: int = 0) -> None:
        self.things.append(Thing(kind, column, min(max(row, 0), ROWS - 1)))

    def is_clear(self, column: int, row: int, width: int = 1, height: int = 1) -> bool:
        """Whether this rectangle is empty, on the screen, and in columns that have been built."""
        if row < 0 or row + height > ROWS or column + width > self.x:
            return False
        return not np.count_nonzero(self.blocks[row : row + height, column : column + width])

    def surfaces(self, column: int) -> list[int]:
        """The rows of a column's solid blocks that have room above them, from the top."""
        solid = IS_SOLID.take(self.blocks[:, column]).tolist()
        return [r for r in range(2, ROWS) if solid[r] and not solid[r - 1] and not solid[r - 2]]

    def space(self, width: int) -> int:
        """Move on by columns that have only the ceiling. Like its kin, it returns the first."""
        left, self.x = self.x, self.x + width
        if self.roof:
            self.fill(self.materials.mass, left, 0, width, self.roof)
        return left

    def ground(self, width: int) -> int:
        left, self.top = self.space(width), self.floor
        self.fill(self.materials.ground, left, GROUND_ROW, width, 2)
        if self.floor < GROUND_ROW:
            self.fill(self.materials.mass, left, self.floor, width, GROUND_ROW - self.floor)
        return left

    def gap(self, width: int) -> int:
        left = self.space(width)
        self.dig(left, width, GROUND_ROW)
        return left

    def dig(self, column: int, width: int, row: int) -> None:
        """Make a pit from this row down."""
        self.fill(Block.EMPTY, column, row, width, ROWS)
        if self.liquid:
            self.fill(Block.WATER, column, self.liquid, width, ROWS)
            self.fill(Block.WAVES, column, self.liquid, width)

    def pillar(self, height: int, width: int = 1, block: Block | None = None) -> int:
        """Ground, with stone on it."""
        left = self.ground(width)
        self.top = max(self.floor - height, 1)
        self.fill(block or self.materials.stone, left, self.top, width, self.floor - self.top)
        return left

    def pipe(self, column: int, top: int, bottom: int) -> None:
        top = max(top, 1)
        shapes.pipe(self.blocks, column, top, bottom)
        if bottom - top > 1 and self.dice.chance(self.piranhas):
            self.put(Kind.PIRANHA, column, top)

    def foothold(self, column: int, row: int, width: int) -> None:
        """Say that a lift or a spring will hold Mario up as a block here would."""
        if 1 < row < ROWS:
            self.footholds[row - 1, column : column + width] = True

    def attempt(self, build: Callable[[], object], limit: int) -> bool:
        """Keep what `build` adds if Mario can cross it and it ends by column `limit`."""
        left, things = self.x, len(self.things)
        heights = self.floor, self.roof, self.top
        build()
        if left < self.x <= limit and self._lifts_fit() and (exits := self._cross(left)):
            self.exits = exits
            return True
        self.blocks[:, left:] = self.footholds[:, left:] = 0
        del self.things[things:]
        self.x, (self.floor, self.roof, self.top) = left, heights
        return False

    def _lifts_fit(self) -> bool:
        """Whether the lifts always leave a slot free."""
        columns = [column for kind, column, _ in self.things if kind in LIFTS]
        pairs = zip(columns, columns[SLOTS - 1 :], strict=False)
        return all(last - first > SLOT_COLUMNS for first, last in pairs)

    def _cross(self, left: int) -> list[int]:
        first = max(left - 1 - STEPS_BACK, 0)
        columns = slice(first, self.x + 1)
        stretch = Stretch(self.blocks[:, columns], self.footholds[:, columns])
        cross = stretch.swim if self.area is Area.WATER else stretch.walk
        return cross(left - 1 - first, self.exits)


Piece = Callable[[Site], None]
