"""What is laid over a piece, at any of its columns. These make the mixtures that no one planned."""

from collections.abc import Callable

from mario.levels import shapes
from mario.levels.generator.site import Site
from mario.levels.level import ROWS, Area, Block, Kind
from mario.levels.shapes import GROUND_ROW, IS_SOLID

Extra = Callable[[Site, int], None]

_FIREBARS = frozenset(kind for kind in Kind if "FIREBAR" in kind.name)
_QUESTIONS = (Block.QUESTION_COIN,) * 5 + (Block.QUESTION_POWER,)
_PRIZES = (Block.BRICK_COINS, Block.BRICK_POWER, Block.BRICK_STAR, Block.BRICK_LIFE)
_PLAIN_PRIZES = (
    Block.PLAIN_BRICK_COINS,
    Block.PLAIN_BRICK_POWER,
    Block.PLAIN_BRICK_STAR,
    Block.PLAIN_BRICK_LIFE,
)


def bricks(site: Site, column: int, row: int, width: int) -> None:
    """A row of bricks and question blocks, if there is room for it."""
    if row <= site.roof or not site.is_clear(column, row, width):
        return
    dice, outdoors = site.dice, site.area is Area.OVERWORLD
    questions = dice.pick((0, 0, 0.3, 0.3, 1) if width < 6 else (0, 0, 0.2))
    site.fill(site.materials.brick, column, row, width)
    for place in range(column, column + width):
        roll = dice.fraction()
        if roll < questions:
            site.fill(dice.pick(_QUESTIONS), place, row)
        elif roll > 0.95 and site.area is not Area.CASTLE:
            site.fill(dice.pick(_PRIZES if outdoors else _PLAIN_PRIZES), place, row)


def firebar_at(site: Site, column: int, row: int) -> None:
    """A block with a firebar, if that leaves room to get past it, and to wait for the next."""
    kinds = [Kind.FIREBAR, Kind.REVERSE_FIREBAR, Kind.REVERSE_FIREBAR]
    if site.risk(0.25):
        kinds = [Kind.FAST_FIREBAR, Kind.FAST_REVERSE_FIREBAR, Kind.LONG_FIREBAR]
    kind = site.dice.pick(kinds)
    solid = IS_SOLID.take(site.blocks[:, column]).tolist()
    free = "".join("#" if solid[place] or place == row else "-" for place in range(ROWS))
    headroom = max(map(len, free.split("#")))
    if headroom < (7 if kind is Kind.LONG_FIREBAR else 3):
        return
    for other in site.things[-6:]:
        across, down = abs(other.column - column), abs(other.row - row)
        extra = 3 if Kind.LONG_FIREBAR in (kind, other.kind) else 0
        if other.kind in _FIREBARS and across < 5 + extra and (across or down < 6 + extra):
            return
    if 0 <= row < ROWS:
        site.fill(Block.USED, column, row)
        site.put(kind, column, row)


def gap_guard(site: Site, column: int) -> None:
    """An enemy that needs no ground."""
    if site.area is Area.CASTLE:
        site.put(Kind.PODOBOO, column)
    elif site.dice.chance(0.75):
        site.put(Kind.RED_PARATROOPA, column, site.dice.between(1, 4))
    else:
        site.put(Kind.FLYING_PARATROOPA, column + 2, site.dice.between(3, 8))


def _surface(site: Site, column: int) -> int:
    """The row of something to build on or above. Over a pit it is that of the floor."""
    return site.dice.pick(site.surfaces(column) or [site.floor])


def _plot(site: Site, column: int, width: int, height: int) -> int | None:
    """The row of level ground with this much room on it."""
    row = _surface(site, column)
    level = all(row in site.surfaces(place) for place in range(column, column + width))
    return row if level and site.is_clear(column, row - height - 1, width, height + 1) else None


def coins(site: Site, column: int) -> None:
    dice = site.dice
    row, width = _surface(site, column) - dice.pick((1, 1, 2, 4, 5, 5)), dice.between(1, 5)
    height = dice.pick((1, 1, 1, 2))
    if site.is_clear(column, row - height + 1, width, height):
        site.fill(site.materials.coin, column, row - height + 1, width, height)


def block_row(site: Site, column: int) -> None:
    row = _surface(site, column) - site.dice.pick((3, 4, 4, 4, 4, 5, 8))
    bricks(site, column, row, min(site.dice.between(1, 7), site.x - column))


def hidden_block(site: Site, column: int) -> None:
    if row := _plot(site, column, 2, 4):
        site.fill(Block.HIDDEN_COIN, column, row - 4)


def pipe(site: Site, column: int) -> None:
    height = site.dice.between(2, 4)
    if row := _plot(site, column, 2, height):
        site.pipe(column, row - height, row)


def cannon(site: Site, column: int) -> None:
    height = site.dice.between(1, 3)
    if site.difficulty > 0.25 and (row := _plot(site, column, 1, height)):
        shapes.cannon(site.blocks, column, row - height, row)


def stump(site: Site, column: int) -> None:
    height = site.dice.between(1, 3)
    if row := _plot(site, column, 1, height):
        site.fill(site.materials.stone, column, row - height, 1, height)


def hole(site: Site, column: int) -> None:
    width = site.scaled(1, 4)
    if column + width < site.x and site.is_clear(column, site.floor - 2, width, 2):
        site.dig(column, width, site.floor)


def overhang(site: Site, column: int) -> None:
    """A lump that hangs from the ceiling, or floats if there is none."""
    dice = site.dice
    width, bottom = dice.between(1, 5), _surface(site, column) - dice.between(2, 6)
    top = site.roof or bottom - dice.between(1, 3)
    if top < bottom and site.is_clear(column, top, width, bottom - top):
        site.fill(site.materials.brick, column, top, width, bottom - top)


def scatter(site: Site, column: int) -> None:
    """Loose blocks, anywhere."""
    dice, materials = site.dice, site.materials
    kinds = (materials.brick, materials.stone, materials.ground, materials.coin)
    for _ in range(dice.between(2, 6)):
        place, row = column + dice.between(0, 7), dice.between(2, GROUND_ROW - 1)
        if site.is_clear(place, row):
            site.fill(dice.pick((*kinds, Block.QUESTION_COIN)), place, row)


def canopy(site: Site, column: int) -> None:
    """A tree that stands over whatever is there."""
    row, width = _surface(site, column) - site.dice.between(3, 4), site.dice.between(3, 6)
    if row > 1 and site.is_clear(column, row, width):
        site.tree(site.blocks, column, row, width)


def firebar(site: Site, column: int) -> None:
    row = _surface(site, column) - site.dice.pick((0, 0, 1, 4))
    if site.is_clear(column, row - 3, 1, 3) and site.blocks[row, column] in (
        Block.EMPTY,
        site.materials.mass,
    ):
        firebar_at(site, column, row)
