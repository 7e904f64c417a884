"""Pieces with something overhead, which are at home underground and in castles."""

from mario.levels.generator import extras
from mario.levels.generator.ground import JUMP
from mario.levels.generator.site import Site
from mario.levels.level import Area, Block, Kind
from mario.levels.shapes import GROUND_ROW


def room(site: Site) -> None:
    """The floor and the ceiling both move."""
    dice = site.dice
    floor = max(dice.pick((7, 8, 8, 8, 9, 11, 11, 11)), site.top - JUMP)
    roof = min(dice.pick((1, 1, 3, 3, 4, 5)), floor - 4)
    site.floor, site.roof = max(floor, site.floor), min(roof, site.roof)
    site.ground(dice.between(2, 3))  # room to get from the one to the other
    site.floor, site.roof = floor, roof
    site.ground(dice.between(2, 7))


def tunnel(site: Site) -> None:
    """A low ceiling, over the floor or over a step."""
    dice = site.dice
    site.ground(2)
    rise, width = dice.pick((0, 0, 0, 1, 2, 3)), dice.between(2, 24)
    rise = min(rise, max(site.floor - 7, 0))
    left = site.pillar(rise, width, site.materials.mass)
    ceiling = site.top - dice.pick((2, 3, 3, 3, 3, 4))
    thickness = ceiling if site.roof else dice.between(1, 3)
    site.fill(site.materials.brick, left, ceiling - thickness, width, thickness)
    if site.area is Area.CASTLE and site.top - ceiling > 2:
        for column in range(left + dice.between(0, 4), site.x, site.scaled(11, 6)):
            if dice.chance(0.8):
                extras.firebar_at(site, column, dice.pick((ceiling - 1, ceiling - 1, site.top)))
    site.ground(dice.between(2, 3))


def slot(site: Site) -> None:
    """A mass with a slot beneath that fits only small Mario, and a way over it."""
    dice = site.dice
    site.ground(dice.between(2, 4))
    width, height = dice.between(1, 6), dice.between(2, JUMP)
    left = site.ground(width + 2)
    site.fill(site.materials.brick, left, site.floor - height, width, height - 1)
    if site.roof and dice.chance(0.6):
        site.fill(site.materials.brick, left, 0, width, site.floor - height - dice.between(2, 4))


def dead_end(site: Site) -> None:
    """A pocket that opens to the left, so that Mario must back out and go over, or drop under."""
    dice = site.dice
    block = dice.pick((site.materials.brick, site.materials.stone))
    site.ground(dice.between(2, 4))
    depth, shelf = dice.between(1, 4), site.floor - dice.between(3, JUMP)
    left = site.ground(depth + 1)
    site.fill(block, left, shelf, depth + 1)
    if dice.chance(0.6):
        site.fill(block, left + depth, shelf, 1, site.floor - shelf)
    else:
        top = 0 if site.roof else shelf - dice.between(2, 5)
        site.fill(block, left + depth, top, 1, shelf - top)
    site.ground(dice.between(1, 3))


def brickwork(site: Site) -> None:
    """Bars and lumps at random, which make hooks, cups and pockets."""
    dice = site.dice
    width = dice.between(6, 14)
    left = site.ground(width + 2) + 1
    for _ in range(dice.between(width // 3, width - 2)):
        across, down = dice.pick(((6, 1), (4, 1), (1, 4), (2, 5), (4, 2), (2, 2)))
        across, down = dice.between(across // 3 + 1, across), dice.between(down // 3 + 1, down)
        bottom = site.floor - dice.pick((2, 3, 3, 3, 4, 7, 8, 8))
        column = dice.between(left, left + width - across)
        site.fill(site.materials.brick, column, bottom - down, across, down)


def lanes(site: Site) -> None:
    """Slabs that split the way into an upper and a lower lane, or three."""
    dice = site.dice
    site.floor, site.roof = GROUND_ROW, min(site.roof, dice.pick((1, 1, 3)))
    width = dice.between(8, 26)
    left = site.ground(width + 6) + 3
    thick = dice.chance(0.3)
    for row in dice.pick(((8,), (7,), (8, 4))) if site.roof <= 1 and not thick else (7,):
        column = left + (row < 7) * dice.between(1, 4)
        while column < left + width:
            length = min(dice.between(2, 20), left + width - column)
            site.fill(site.materials.brick, column, row, length, 1 + thick)
            if site.area is Area.CASTLE and site.risk(0.8):
                extras.firebar_at(site, column + length // 2, dice.pick((row, row, GROUND_ROW)))
            column += length + dice.between(1, 3)


def lava_pits(site: Site) -> None:
    """Pits between stretches of floor, with fireballs that leap from them."""
    dice = site.dice
    for _ in range(dice.between(1, 2) + site.risk(1)):
        width = site.scaled(2, 4)
        left = site.gap(width)
        if site.risk(0.9):
            site.put(Kind.PODOBOO, left + width // 2)
        width = site.scaled(6, 2)
        left = site.ground(width)
        if site.risk(0.3):
            extras.firebar_at(site, left + width // 2, site.floor + dice.between(0, 1))


def firebar_hall(site: Site) -> None:
    """Firebars on stumps, on the ends of hanging posts, or on both."""
    dice = site.dice
    for _ in range(site.scaled(2, 4)):
        column = site.ground(site.scaled(9, 5)) + 2
        low, high = dice.pick(((True, False), (True, False), (False, True), (True, True)))
        wide = dice.chance(0.3) and site.floor - site.roof > 5
        if low:
            if wide:
                site.fill(site.materials.stone, column - 1, site.floor - 1, 3)
            extras.firebar_at(site, column, site.floor - wide - dice.pick((0, 1, 1)))
        if high and (row := site.floor - dice.between(4, 6) - 2 * low) >= site.roof:
            if site.roof:
                site.fill(site.materials.stone, column - wide, 0, 1 + 2 * wide, row)
            site.fill(Block.USED, column, row)
            if not low or site.risk(0.7):
                extras.firebar_at(site, column, row)


def trenches(site: Site) -> None:
    """Blocks of floor with dry trenches between them."""
    dice = site.dice
    site.floor, height = GROUND_ROW, dice.pick((2, 3, 3, 3, 4))
    for _ in range(dice.between(1, 3)):
        site.ground(dice.between(2, 5))
        site.pillar(height, dice.between(2, 6), site.materials.mass)
