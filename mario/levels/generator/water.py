"""Pieces to swim through."""

from mario.levels.generator.site import Site
from mario.levels.level import Block


def coral(site: Site) -> None:
    dice = site.dice
    for _ in range(dice.between(1, 2)):
        site.pillar(site.scaled(2, 7), 1, Block.CORAL)
        site.ground(dice.between(1, 7))


def shelves(site: Site) -> None:
    """Rock in mid-water, on which coral may grow."""
    dice = site.dice
    width = dice.between(2, 8)
    left = site.ground(width + dice.between(1, 5))
    for row in dice.pick(((7,), (6,), (3,), (3, 7), (4, 8), (dice.between(2, 9),))):
        site.fill(Block.SEA_ROCK, left, row, width)
        if dice.chance(0.35):
            height = dice.between(2, 4)
            site.fill(Block.CORAL, dice.between(left, left + width - 1), row - height, 1, height)


def gate(site: Site) -> None:
    """Rock from above and from below, with a passage between."""
    dice = site.dice
    width, opening = dice.pick((1, 2, 2, 3, 5, 8)), site.scaled(7, 3)
    site.ground(2)
    left = site.pillar(dice.between(0, site.floor - opening - 1), width)
    site.fill(Block.SEA_ROCK, left, 0, width, site.top - opening)
    site.ground(dice.between(2, 4))


def chasm(site: Site) -> None:
    """A pit between banks, perhaps under a lid or an overhang."""
    dice = site.dice
    height, stepped = dice.pick((0, 2, 3, 4, 5, 8)), dice.chance(0.6)
    if stepped:
        site.pillar(max(height - 2, 0))
    left = site.pillar(height)
    width = site.scaled(3, 13)
    site.gap(width)
    site.pillar(height)
    if height > 5:
        for column in (left + 1, left + width - 1):
            site.fill(Block.SEA_ROCK, column, site.top, 2)
    elif dice.chance(0.4):
        row = dice.between(1, site.top - 4)
        site.fill(Block.SEA_ROCK, left, 0, 1, row)
        site.fill(Block.SEA_ROCK, left, row, dice.between(2, width))
    if stepped:
        site.pillar(max(height - 2, 0))
    site.ground(2)


def reef(site: Site) -> None:
    """A floor and a ceiling with no plan."""
    dice = site.dice
    height, opening = dice.between(0, 3), site.scaled(9, 4)
    for _ in range(dice.between(3, 7)):
        height = min(max(height + dice.between(-2, 2), 0), 6)
        left = site.pillar(height, dice.between(1, 3))
        site.fill(Block.SEA_ROCK, left, 0, site.x - left, site.top - opening - dice.between(0, 2))
    site.ground(2)
