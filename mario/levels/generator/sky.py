"""Pieces over a bottomless drop: treetops, bridges, islands and lifts."""

from mario.levels import shapes
from mario.levels.generator import extras
from mario.levels.generator.site import Site
from mario.levels.level import ROWS, Area, Block, Kind
from mario.levels.shapes import GROUND_ROW

SWING = 3  # columns that a horizontal lift goes to the left of where it begins
TRAVEL = 8  # rows that a vertical lift covers


def _next_row(site: Site, rise: int, drop: int) -> int:
    """A row to jump to, at most this far from the last."""
    highest = max(site.top - rise, site.roof + 4 if site.roof else 2)
    return site.dice.between(min(highest, GROUND_ROW), min(site.top + drop, GROUND_ROW))


def _leap(site: Site, rise: int = 4, drop: int = 7) -> int:
    """Leave a gap that suits the height of what comes next, and return that row."""
    row = _next_row(site, rise, drop)
    climb = site.top - row
    widest = 3 if climb > 2 else 4 if climb > -2 else 5
    if site.dice.chance(0.35):  # it may need a run-up
        widest += 2
    width = site.scaled(1 if climb > 0 else 2, widest) - (abs(climb) > 2 and site.dice.chance(0.4))
    left = site.gap(width)
    if width > 2 and site.risk(0.25):
        extras.gap_guard(site, left + width // 2)
    return row


def _tree(site: Site, row: int, width: int) -> None:
    site.tree(site.blocks, site.gap(width), row, width)
    site.top = row


def _landing(site: Site, gap: int) -> None:
    """What follows a lift: a tree in the open sky, and otherwise ground."""
    site.gap(gap)
    if site.aloft:
        _tree(site, _next_row(site, 2, 4), site.scaled(7, 3))
    else:
        site.floor = max(site.floor, site.top - 2)
        site.ground(site.dice.between(3, 6))


def trees(site: Site) -> None:
    for _ in range(site.dice.between(1, 2)):
        _tree(site, _leap(site), site.dice.pick((3, 3, 4, 5, site.scaled(9, 3), site.scaled(7, 2))))


def tiered_trees(site: Site) -> None:
    """A wide tree with narrow ones above it."""
    dice = site.dice
    row, width = max(_leap(site, 3), 6), dice.between(5, 12)
    left = site.x
    _tree(site, row, width)
    column = left + dice.between(0, 3)
    while column + 3 <= site.x:
        upper = min(dice.between(3, 5), site.x - column)
        site.tree(site.blocks, column, max(row - dice.pick((3, 4, 4, 4, 5, 7)), 2), upper)
        column += upper + dice.between(1, 5)


def high_road(site: Site) -> None:
    """Two trees, one above the other, and a third that may be in reach of only the upper."""
    dice = site.dice
    row, width = max(_leap(site, 3), 6), dice.between(5, 9)
    _tree(site, row, width)
    site.top, upper = row - dice.pick((3, 4, 4)), dice.between(3, 4)
    site.tree(site.blocks, site.x - upper - dice.between(0, 1), site.top, upper)
    _tree(site, _leap(site, 3, 1), dice.between(3, 7))


def bridge(site: Site) -> None:
    """A long bridge between two posts."""
    dice = site.dice
    row = min(max(site.top, 6), 10) if dice.chance(0.3) else min(max(_leap(site, 2, 3), 5), 10)
    width = dice.between(3, 16)
    left = site.gap(width + 2)
    shapes.bridge(site.blocks, left + 1, row, width)
    for column in (left, site.x - 1):
        site.fill(site.materials.stone, column, row, 1, ROWS)
    site.top = row


def short_bridges(site: Site) -> None:
    for _ in range(site.dice.between(1, 3)):
        site.top, width = _leap(site, 1, 1), site.scaled(5, 2)
        shapes.bridge(site.blocks, site.gap(width), site.top, width)


def islands(site: Site) -> None:
    """Blocks in the air, or the tops of columns, with ground after them."""
    dice, materials = site.dice, site.materials
    block = dice.pick((materials.brick, materials.stone, materials.stone, materials.ground))
    if site.area is Area.OVERWORLD and dice.chance(0.15):
        block = dice.pick((Block.CLOUD, Block.QUESTION_COIN, Block.USED))
    depth = dice.pick((1, 1, 1, 2, ROWS))
    for _ in range(site.scaled(1, 4)):
        site.top, width = _leap(site, 3, 3), site.scaled(5, 1)
        left = site.gap(width)
        site.fill(block, left, site.top, width, depth)
        if site.area is Area.CASTLE and site.risk(0.3):
            extras.firebar_at(site, left + width // 2, site.top)
    _landing(site, site.scaled(2, 4))


def _swinging_lift(site: Site) -> None:
    site.top = min(max(_next_row(site, 3, 4), 3), 10)
    site.gap(site.scaled(0, 3) + SWING)
    column = site.gap(site.lift_width)
    site.put(Kind.HORIZONTAL_LIFT, column, site.top)
    site.foothold(column - SWING, site.top, SWING + site.lift_width)


def _bobbing_lift(site: Site) -> None:
    dice = site.dice
    site.gap(site.scaled(1, 4))
    column, highest = site.gap(site.lift_width), dice.between(2, 4)
    from_below = site.top < 8 and dice.chance(0.5)  # either way, it comes to meet Mario
    site.put(Kind.VERTICAL_LIFT, column, highest + TRAVEL if from_below else highest)
    for row in (highest + 1, highest + 4, highest + 7):
        site.foothold(column, row, site.lift_width)
    site.top = highest + dice.between(2, 5)


def _falling_lift(site: Site) -> None:
    site.top = min(_next_row(site, 1, 2), 9)
    site.gap(site.scaled(1, 3))
    column = site.gap(site.lift_width)
    site.put(Kind.FALLING_LIFT, column, site.top)
    site.top += 1
    site.foothold(column, site.top, site.lift_width)


def _balance_lifts(site: Site) -> None:
    """Two lifts on one rope. Each is centred on three columns, with the rope in the middle one."""
    dice = site.dice
    first = min(max(_next_row(site, 2, 2), 3), 8)
    second = min(max(first + dice.between(-2, 4), 3), 8)
    site.gap(site.scaled(1, 3))
    left = site.gap(3)
    site.gap(site.scaled(0, 5 if second > first else 3))
    right = site.gap(3)
    site.fill(Block.EMPTY, left, 0, site.x - left, site.roof)
    site.fill(Block.LEVEL_ROPE, left + 1, 0, right - left)
    for column, row, pulley in (
        (left, first, Block.PULLEY_LEFT),
        (right, second, Block.PULLEY_RIGHT),
    ):
        site.fill(Block.ROPE, column + 1, 0, 1, row)
        site.fill(pulley, column + 1, 0)
        site.put(Kind.BALANCE_LIFT, column, row)
        site.foothold(column, row, 3)
    site.top = second + 1


def lifts(site: Site) -> None:
    """A chain of lifts, mostly of one kind."""
    kinds = (_swinging_lift, _swinging_lift, _bobbing_lift, _falling_lift, _balance_lifts)
    lift, before = site.dice.pick(kinds), len(site.things)
    site.roof = min(site.roof, 1)  # or a lift would carry Mario into it
    for _ in range(site.scaled(1, 4 if lift is _falling_lift else 3)):
        if len(site.things) - before < 3:
            lift(site)
        if site.dice.chance(0.3):
            lift = site.dice.pick(kinds)
    _landing(site, site.scaled(1, 4))


def lift_shaft(site: Site) -> None:
    """Lifts that go round without end, through a hole in the ceiling."""
    dice = site.dice
    small = dice.chance(0.7 if site.area is Area.CASTLE else 0.1)
    kinds = [Kind.RISING_LIFT, Kind.SINKING_LIFT]
    if small:
        kinds = [Kind.SMALL_RISING_LIFTS, Kind.SMALL_SINKING_LIFTS]
    first, left = dice.between(0, 1), site.x
    for shaft in range(1 + dice.chance(0.7 if small else 0.15)):
        site.gap(dice.between(0, 1) if small else dice.between(1, 2))
        column, row = site.gap(3 if small else site.lift_width + 1), dice.between(0, 4)
        for lift in range(1 if small or site.risk(0.2) else 2):
            site.put(kinds[(first + shaft) % 2], column, row + 8 * lift)
        if small:
            site.fill(Block.ROPE, column + 1, 0, 1, ROWS)
        for height in (6, 9):
            site.foothold(column + 1, height, site.x - column - 1 - small)
    site.gap(dice.between(1, 2))
    ceiling = site.blocks[: site.roof, left : site.x]
    ceiling[ceiling != Block.ROPE] = Block.EMPTY
    site.top = 8
    _landing(site, 0)


def ferry(site: Site) -> None:
    """A lift that carries Mario over a long drop once he is on it."""
    site.top = min(_next_row(site, 2, 2), 10)
    site.gap(site.dice.between(1, 2))
    width = site.dice.between(7, 14)
    left = site.gap(width)
    site.put(Kind.RIDING_LIFT, left, site.top)
    site.foothold(left, site.top, width)
    _landing(site, 0)
