"""How levels begin and end. A beginning returns where Mario starts, and an end its exit room."""

from collections.abc import Callable

from mario.levels import shapes
from mario.levels.generator import ground
from mario.levels.generator.site import Site
from mario.levels.level import Area, Block, Kind, Level, Palette, Scenery
from mario.levels.shapes import GROUND_ROW

Beginning = Callable[[Site], tuple[int, int]]
Ending = Callable[[Site], Level | None]

BRIDGE_ROW, BRIDGE_COLUMNS = 8, 13  # the game takes down a bridge of just this shape
BEFORE_THE_BRIDGE = 3  # the fewest columns that `axe` builds there
TRIES = 8


def field(site: Site) -> tuple[int, int]:
    """Open ground, often before the last level's castle."""
    dice = site.dice
    site.ground(dice.between(8, 16) if site.aloft else dice.between(12, 20))
    if dice.chance(0.8):
        shapes.castle(site.blocks, 2, large=dice.chance(0.35))
    return 2, GROUND_ROW - 1


def drop(site: Site) -> tuple[int, int]:
    """Mario falls in from above."""
    site.ground(6)
    if site.area is Area.UNDERGROUND:
        site.fill(site.materials.mass, 0, 0, 1, GROUND_ROW)
        site.roof = 1
    site.ground(site.dice.between(3, 10))
    return 2, 1


def steps_down(site: Site) -> tuple[int, int]:
    dice = site.dice
    site.floor, site.roof = 5, dice.pick((3, 3, 3, 1))
    site.ground(dice.between(3, 4))
    for site.floor in range(6, dice.pick((8, 8, 8, 9, 11)) + 1):
        site.ground(1)
    site.ground(dice.between(1, 10))
    site.exits = [site.floor - 1]
    return 2, 4


def level_ground(site: Site) -> None:
    """Plain ground, which Mario can reach from anywhere. If he must, he comes through the roof."""
    site.floor, roof = GROUND_ROW, min(site.roof, 1)
    for site.roof in (roof, 0):
        if site.attempt(lambda: site.ground(3), site.x + 3):
            break
    site.roof = roof


def _approach(site: Site, build: Callable[[Site], object]) -> None:
    """Build the last obstacle, by way of plain ground if Mario can't get to it from here."""
    while not any(site.attempt(lambda: build(site), site.x + 40) for _ in range(TRIES)):
        level_ground(site)


def _last_climb(site: Site) -> None:
    dice = site.dice
    site.floor, site.roof = GROUND_ROW, 0
    if site.top != GROUND_ROW or site.aloft:
        site.gap(site.scaled(0, 4))
    if dice.chance(0.4 if site.aloft else 0.05):
        site.ground(1)
        return
    site.ground(dice.between(2, 6))
    if site.risk(0.4):
        dice.pick((ground.spring, ground.high_wall, ground.floating_steps))(site)
    else:
        ground.ascent(site, dice.pick((8, 8, 8, 8, 7, 6, 5, 4)))


def _pole(site: Site) -> None:
    """The pole is too far from what comes before it to be jumped over."""
    dice = site.dice
    site.ground(dice.between(8, 9))
    column = site.ground(16)
    shapes.pole(site.blocks, column)
    large = dice.chance(0.8 if site.aloft else 0.1)
    door = column + 6 + large
    shapes.castle(site.blocks, door, large)
    site.fill(Block.PLAIN_BRICK, door + 1, GROUND_ROW - 1)  # it stops Mario in the doorway
    if large:
        shapes.wall(site.blocks, door, site.x - door)


def flagpole(site: Site) -> None:
    _approach(site, _last_climb)
    _pole(site)


def _exit_room(site: Site) -> Level:
    dice = site.dice
    room = Site(dice, Area.OVERWORLD, site.difficulty, site.world)
    room.piranhas = max(site.piranhas, 0.7)
    room.ground(5)
    room.pipe(3, GROUND_ROW - 2, GROUND_ROW)
    room.ground(dice.pick((0, 0, 0, 1, 3)))
    height = dice.pick((8, 8, 8, 6, 4))
    for step in (*range(1, height + 1), height):
        room.pillar(step)
    _pole(room)
    palette = dice.pick((Palette.USUAL,) * 4 + (Palette.NIGHT, Palette.SNOW))
    scenery = dice.pick((Scenery.HILLS, Scenery.HILLS, Scenery.FENCES))
    return Level(room.blocks[:, : room.x].copy(), room.things, palette=palette, scenery=scenery)


def _last_step(site: Site) -> None:
    site.floor, site.roof = GROUND_ROW, 1
    site.ground(site.dice.between(2, 5))
    if site.risk(0.4):
        site.gap(site.scaled(1, 3))
    site.floor = site.dice.pick((8, 8, 8, 9, 10, 11))
    site.ground(site.dice.between(3, 7))


def side_pipe(site: Site) -> Level:
    _approach(site, _last_step)
    shapes.side_pipe(site.blocks, site.ground(4), site.floor)
    site.fill(site.materials.mass, site.ground(7), 0, 7, GROUND_ROW)
    return _exit_room(site)


def water_pipe(site: Site) -> Level:
    """The mouth of a pipe, at the back of a hollow in a cliff."""
    dice = site.dice
    site.floor = GROUND_ROW
    site.ground(4)
    height = dice.pick((4, 4, 4, 3, 2, 5))
    for step in range(1, height):
        site.pillar(step)
    depth = dice.between(1, 3)
    left = site.pillar(height, depth)
    site.fill(Block.SEA_ROCK, left, 0, depth, site.top - dice.between(3, 4))
    mouth, column = site.top - 2, site.ground(3)
    site.fill(Block.SEA_ROCK, column, 0, 3, GROUND_ROW)
    site.blocks[mouth : mouth + 2, column] = Block.WATER_MOUTH_TOP, Block.WATER_MOUTH_BOTTOM
    return _exit_room(site)


def _last_hall(site: Site) -> None:
    site.floor, site.roof = max(site.floor, BRIDGE_ROW), min(site.roof, 3)
    site.ground(2)
    site.floor = BRIDGE_ROW
    site.ground(1)


def axe(site: Site) -> None:
    """Bowser on his bridge, which must begin on an even screen to fall as it should."""
    dice = site.dice
    _approach(site, _last_hall)
    site.roof = dice.pick((1, 3, 3, 3))
    site.ground(-site.x % 32)
    site.roof, site.liquid = 1, GROUND_ROW
    left = site.gap(BRIDGE_COLUMNS)
    site.fill(Block.CASTLE_BRIDGE, left, BRIDGE_ROW, BRIDGE_COLUMNS)
    site.fill(Block.CHAIN, site.x - 1, BRIDGE_ROW - 1)
    if dice.chance(0.85):
        site.put(Kind.FLAME_FRENZY, left - dice.between(10, 36))
    site.put(Kind.BOWSER, left + dice.pick((7, 7, 7, 6, 8)), BRIDGE_ROW - 1)
    if dice.chance(0.6):
        site.put(Kind.HORIZONTAL_LIFT, left + 10, 4)
    if dice.chance(0.3):
        site.fill(Block.PLAIN_BRICK, left + dice.between(0, 3), 3, dice.between(2, 5))
    if site.risk(0.6):
        site.put(Kind.PODOBOO, left + dice.between(2, 5))
    site.floor = BRIDGE_ROW - 1
    column = site.ground(3)
    site.fill(Block.AXE, column, site.floor - 1)
    site.fill(site.materials.mass, column + 1, 0, 2, 4)
    site.put(Kind.SCROLL_STOP, site.x - 1)
    site.floor = GROUND_ROW
    site.put(Kind.TOAD, site.ground(16) + 9)
