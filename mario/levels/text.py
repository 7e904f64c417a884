"""Reading a level from text, in the symbols of the Mario AI Framework and the VGLC.

docs/levels.md lists the symbols. In messages, rows and columns count from 1, as editors do.
"""

import re
from pathlib import Path

import numpy as np

from mario.base.errors import MarioError, warn_once
from mario.base.text import read_text
from mario.levels import shapes
from mario.levels.level import (
    IS_SCENERY,
    MOST_THINGS,
    ROWS,
    SCREEN_COLUMNS,
    Block,
    Kind,
    Level,
    Scenery,
    Thing,
)
from mario.levels.shapes import GROUND_ROW, IS_SOLID, Blocks

FRAMEWORK_ROWS, VGLC_ROWS = 16, 14
HIDDEN_ROWS = FRAMEWORK_ROWS - ROWS  # at the top, where the game has its status bar
MOST_TEXT_COLUMNS = 400
RUN_IN, RUN_OUT = 8, 13  # columns of ground before a pole that is added, and from any pole on

BLOCKS = {
    "X": Block.GROUND,
    "#": Block.STAIR,
    "S": Block.BRICK,
    "C": Block.BRICK_COINS,
    "U": Block.BRICK_POWER,
    "L": Block.BRICK_LIFE,
    "?": Block.QUESTION_POWER,
    "@": Block.QUESTION_POWER,
    "Q": Block.QUESTION_COIN,
    "!": Block.QUESTION_COIN,
    "1": Block.HIDDEN_LIFE,
    "2": Block.HIDDEN_COIN,
    "D": Block.USED,
    "o": Block.COIN,
    "<": Block.PIPE_TOP_LEFT,
    ">": Block.PIPE_TOP_RIGHT,
    "[": Block.PIPE_LEFT,
    "]": Block.PIPE_RIGHT,
    "B": Block.CANNON,
    "|": Block.TREETOP_TRUNK,
    # These take their shape from their neighbours.
    "b": Block.CANNON_BASE,
    "*": Block.CANNON,
    "%": Block.TREETOP,
    "t": Block.STAIR,
    "T": Block.STAIR,
}
ENEMIES = {
    "g": Kind.GOOMBA,
    "E": Kind.GOOMBA,
    "k": Kind.GREEN_KOOPA,
    "r": Kind.RED_KOOPA,
    "K": Kind.HOPPING_PARATROOPA,
    "R": Kind.RED_PARATROOPA,
    "y": Kind.SPINY,
    "G": Kind.HOPPING_PARATROOPA,
    "Y": Kind.SPINY,
}
NOTHING, START, FINISH = "- x", "M", "F"  # the VGLC marks a player's path with x
NEAREST = {
    "G": "a winged goomba (G) becomes a hopping paratroopa",
    "Y": "a winged spiny (Y) becomes a spiny",
    "%": "a platform (%) becomes a treetop, which is solid from below",
}
_UNKNOWN = re.compile(f"[^{re.escape(''.join([*BLOCKS, *ENEMIES, NOTHING, START, FINISH]))}]")


def read_level(path: Path) -> Level:
    """The level in a text file. What the game can't show as it is drawn is logged, once."""
    text = read_text(path)
    try:
        level, changes = parse(text)
    except MarioError as error:
        raise MarioError(f"{path}: {error}") from None
    if changes:
        warn_once(f"{path}: {'; '.join(changes)}.")
    return level


def parse(text: str) -> tuple[Level, list[str]]:
    """The level, and a phrase for each way in which it differs from the text."""
    drawing = _Drawing(text)
    drawing.shape_pipes()
    drawing.shape_cannons()
    drawing.shape_treetops()
    return drawing.level(), list(drawing.changes)


def _lines(text: str) -> tuple[list[str], int]:
    """The rows of the level, and how many blank lines come before them."""
    lines = [line.rstrip() for line in text.rstrip().split("\n")]
    if not any(lines):
        raise MarioError("there is no level in it. Draw one of 14 or 16 rows.")
    for row, line in enumerate(lines, 1):
        if unknown := _UNKNOWN.search(line):
            raise MarioError(
                f"row {row}, column {unknown.start() + 1} has {unknown[0]!r}, which is not a "
                f"symbol of a level. They are: - {' '.join([*BLOCKS, *ENEMIES, START, FINISH])}"
            )
        if len(line) > MOST_TEXT_COLUMNS:
            raise MarioError(
                f"row {row}, column {MOST_TEXT_COLUMNS + 1} is past the end: a level has at most "
                f"{MOST_TEXT_COLUMNS} columns."
            )
    blank = 0  # an empty row may be a blank line, so they are skipped only to make the count right
    while len(lines) - blank not in (FRAMEWORK_ROWS, VGLC_ROWS) and not lines[blank]:
        blank += 1
    if len(lines) - blank > FRAMEWORK_ROWS:
        raise MarioError(
            f"row {blank + FRAMEWORK_ROWS + 1}, column 1 is below the bottom: a level has at most "
            f"{FRAMEWORK_ROWS} rows."
        )
    return lines[blank:], blank


class _Drawing:
    """A text as FRAMEWORK_ROWS rows of one width, with the blocks and enemies that it gives."""

    def __init__(self, text: str) -> None:
        lines, blank = _lines(text)
        if len(lines) < FRAMEWORK_ROWS:  # the VGLC's ground is one row deep, and the game's two
            lines.append(re.sub(r"[^X#StT\[\]|]", "-", lines[-1].replace("<>", "[]")))
            if "#" not in text:  # nor has it a symbol for stairs
                lines[:-2] = [line.replace("X", "#") for line in lines[:-2]]
        padding = FRAMEWORK_ROWS - len(lines)
        self.first_line = 1 + blank - padding  # the number in the file of row 0
        self.width = max(map(len, lines))
        self.rows = [line.ljust(self.width, "-") for line in [""] * padding + lines]
        self.blocks: Blocks = np.array(
            [[BLOCKS.get(symbol, Block.EMPTY) for symbol in row] for row in self.rows], np.uint8
        )
        self.things = [
            Thing(ENEMIES[self.rows[row][column]], column, max(row - HIDDEN_ROWS, 0))
            for row, column, _ in self.find(f"[{''.join(ENEMIES)}]")
        ]
        self.changes = {NEAREST[symbol]: None for symbol in NEAREST if symbol in text}

    def find(self, pattern: str) -> list[tuple[int, int, int]]:
        """The row, column and width of each match."""
        return [
            (row, match.start(), len(match[0]))
            for row, line in enumerate(self.rows)
            for match in re.finditer(pattern, line)
        ]

    def above(self, row: int, column: int) -> str:
        return self.rows[row - 1][column] if row else "-"

    def place(self, row: int, column: int) -> str:
        return f"row {row + self.first_line}, column {column + 1}"

    def shape_pipes(self) -> None:
        plants = {}  # by column, since a column has room for one
        for row, column, width in self.find("[tT]{1,2}"):
            if width == 1:
                self.changes["a pipe one column wide becomes stone"] = None
            elif self.above(row, column) in "tT":
                self.blocks[row, column : column + 2] = Block.PIPE_LEFT, Block.PIPE_RIGHT
            else:
                shapes.pipe(self.blocks, column, row, row + 1)
                if self.rows[row][column] == "T" and row >= HIDDEN_ROWS:
                    plants[column] = row - HIDDEN_ROWS
        for row, column, _ in self.find("<>"):  # the VGLC draws a plant as an E on its pipe
            for place in (column, column + 1):
                if self.above(row, place) == "E" and row > HIDDEN_ROWS:
                    self.things.remove(Thing(Kind.GOOMBA, place, row - HIDDEN_ROWS - 1))
                    plants[column] = row - HIDDEN_ROWS
        self.things += [Thing(Kind.PIRANHA, column, row) for column, row in plants.items()]

    def shape_cannons(self) -> None:
        for row, column, _ in self.find("[*b]"):
            if self.rows[row][column] == "b" or self.above(row, column) == "*":
                under_barrel = row > 0 and self.blocks[row - 1, column] == Block.CANNON
                self.blocks[row, column] = Block.CANNON_NECK if under_barrel else Block.CANNON_BASE

    def shape_treetops(self) -> None:
        """A treetop with no trunk drawn gets one, down to whatever is under it."""
        for row, column, width in self.find("%{2,}"):
            self.blocks[row, [column, column + width - 1]] = Block.TREETOP_LEFT, Block.TREETOP_RIGHT
            if Block.TREETOP_TRUNK not in self.blocks[row + 1 : row + 2, column : column + width]:
                under = self.blocks[row + 1 :, column + 1 : column + width - 1]
                open_air = ~np.logical_or.accumulate(IS_SOLID[under])
                under[open_air & (under == Block.EMPTY)] = Block.TREETOP_TRUNK

    def level(self) -> Level:
        if len(self.things) > MOST_THINGS:
            _, column, row = sorted(self.things, key=lambda thing: thing.column)[MOST_THINGS]
            raise MarioError(
                f"{self.place(row + HIDDEN_ROWS, column)} has one enemy too many: a level has at "
                f"most {MOST_THINGS}."
            )
        if not IS_SCENERY[self.blocks[:HIDDEN_ROWS]].all():
            last = HIDDEN_ROWS - 1 + self.first_line
            self.changes[f"blocks down to row {last} are above the screen, and left out"] = None
        start, blocks = self._start(), self._with_pole()
        scenery = Scenery.HILLS if IS_SOLID[blocks[GROUND_ROW]].mean() > 0.9 else Scenery.CLOUDS
        return Level(blocks, tuple(self.things), scenery=scenery, start=start)

    def _start(self) -> tuple[int, int]:
        """At the last M, or else on the lowest floor near the left edge."""
        for row, column, _ in self.find(START)[-1:]:
            if column >= SCREEN_COLUMNS:
                raise MarioError(
                    f"{self.place(row, column)} has Mario's start (M), which must be in the first "
                    f"{SCREEN_COLUMNS} columns."
                )
            return column, max(row - HIDDEN_ROWS, 0)
        solid = IS_SOLID[self.blocks[HIDDEN_ROWS:, :SCREEN_COLUMNS]]
        rows, columns = np.nonzero(solid[2:] & ~solid[1:-1] & ~solid[:-2])
        if not len(rows):
            raise MarioError(
                f"Mario has nowhere to stand in the first {SCREEN_COLUMNS} columns. Draw some "
                "ground (X) there, or mark his start with M."
            )
        floors = zip(columns.tolist(), (rows + 1).tolist(), strict=True)
        return min(floors, key=lambda floor: (abs(floor[0] - 2), -floor[1]))

    def _with_pole(self) -> Blocks:
        """The pole is at the last F if the game's own fits there, and otherwise after the text."""
        drawn, pole = self.blocks[HIDDEN_ROWS:], self.width + RUN_IN
        for _, column, _ in self.find(FINISH)[-1:]:
            *shaft, base, floor = drawn[: GROUND_ROW + 1, column]
            fits = IS_SCENERY[shaft].all() and (IS_SCENERY[base] or IS_SOLID[base])
            if fits and IS_SOLID[floor] and column >= SCREEN_COLUMNS:
                pole = column
            else:
                self.changes["the pole doesn't fit at F, so it comes after the last column"] = None
        blocks = np.zeros((ROWS, max(self.width, pole + RUN_OUT)), np.uint8)
        blocks[GROUND_ROW:] = Block.GROUND
        blocks[:, : self.width] = drawn
        base = blocks[GROUND_ROW - 1, pole]
        shapes.pole(blocks, pole)
        if IS_SOLID[base]:
            blocks[GROUND_ROW - 1, pole] = base
        shapes.castle(blocks, pole + 6)
        return blocks
