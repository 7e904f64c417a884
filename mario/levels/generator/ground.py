"""Pieces that stand on the ground: pits, pipes, stairs, cannons and walls."""

from mario.levels import shapes
from mario.levels.generator import extras
from mario.levels.generator.site import Site
from mario.levels.level import Block, Kind
from mario.levels.shapes import GROUND_ROW

JUMP = 4  # the rows that Mario can climb from a standstill


def meadow(site: Site) -> None:
    site.ground(site.dice.between(4, 14))


def block_rows(site: Site) -> None:
    """Bricks and question blocks, in one or two storeys."""
    dice = site.dice
    width = dice.pick((1, 1, 3, 3, 4, 5, 5, 6, 8, 11))
    left = site.ground(width + dice.between(1, 4))
    row = site.floor - dice.pick((4, 4, 4, 4, 4, 3, 5))
    extras.bricks(site, left, row, width)
    if dice.chance(0.5):
        inset = dice.between(0, width // 2)
        extras.bricks(site, left + inset, row - 4, dice.between(1, site.x - left - inset))


def hammer_bros(site: Site) -> None:
    """One or two, on the ground or on storeys of bricks between which they jump."""
    dice = site.dice
    width = dice.between(5, 11)
    left = site.ground(width + dice.between(3, 6)) + 1
    rows = [site.floor]
    if dice.chance(0.7):
        rows += [site.floor - 4, site.floor - 8]
        for row in rows[1:]:
            extras.bricks(site, left, row, width)
    for column in (left + width - 2, left + width - 4)[: 1 + site.risk(0.9)]:
        site.put(Kind.HAMMER_BRO, column, dice.pick(rows[:2] + rows) - 1)


def pit(site: Site) -> None:
    site.ground(site.dice.between(1, 4))
    site.gap(site.scaled(2, 5) - site.dice.chance(0.15))
    site.ground(site.dice.between(2, 5))


def wide_pit(site: Site) -> None:
    """A pit that needs a run-up."""
    site.ground(site.scaled(9, 5))
    site.gap(site.scaled(4, 7))
    site.ground(site.scaled(6, 2))


def footholds(site: Site) -> None:
    """Pits with scraps of ground between them."""
    widest = site.scaled(1, 5)
    for _ in range(site.scaled(2, 5)):
        site.gap(site.dice.between(1, widest))
        site.ground(site.dice.pick((1, 2, site.scaled(4, 1))))


def obstacle(site: Site, height: int) -> None:
    """A pipe, a cannon, or a pillar of stone or brick."""
    roll, height = site.dice.fraction(), min(height, site.floor - 1)
    if roll < 0.35 and height > 1:
        site.pipe(site.pillar(height, 2), site.top, site.floor)
    elif roll < 0.5 and height < JUMP and site.difficulty > 0.3:
        shapes.cannon(site.blocks, site.pillar(height), site.top, site.floor)
    else:
        block = site.materials.brick if roll > 0.88 else None
        site.pillar(height, site.dice.pick((1, 1, 1, 2, 3)), block)


def guarded_pit(site: Site) -> None:
    """A pit with an obstacle on one edge or both."""
    before, after = site.dice.pick(((True, False), (False, True), (True, True)))
    site.ground(site.dice.between(1, 4))
    if before:
        obstacle(site, site.dice.between(1, JUMP))
        site.ground(site.dice.pick((0, 0, 0, 1, 2, 3)))
    site.gap(site.scaled(1, 5))
    if after:
        site.ground(site.dice.pick((0, 0, 0, 1, 2)))
        obstacle(site, site.dice.between(1, 3))
    site.ground(site.dice.between(1, 3))


def pipes(site: Site) -> None:
    dice = site.dice
    spacing = dice.pick((2, 4, 4, 6, 9))
    for _ in range(dice.between(1, 3)):
        site.pipe(site.pillar(dice.between(2, JUMP), 2), site.top, site.floor)
        site.ground(dice.between(spacing // 3, spacing))


def pipes_over_pits(site: Site) -> None:
    height = site.dice.between(2, 3)
    for _ in range(site.dice.between(2, 4)):
        site.pipe(site.pillar(height, 2), site.top, site.floor)
        site.gap(site.scaled(1, 4))
        height = min(max(height + site.dice.between(-2, 2), 2), 7)
    site.ground(site.dice.between(2, 4))


def raised_pipe(site: Site) -> None:
    """A pipe on blocks in the air."""
    left, row = site.ground(site.dice.between(4, 6)) + 1, site.floor - site.dice.between(3, 5)
    if row > 3:
        block = site.dice.pick((site.materials.stone, site.materials.brick, Block.USED))
        site.fill(block, left, row, 2)
        site.pipe(left, row - site.dice.between(2, 3), row)


def pillars(site: Site) -> None:
    dice = site.dice
    spacing, height = dice.pick((1, 1, 2, 3, 6)), dice.between(1, 3)
    between = site.gap if spacing < 4 and site.risk(0.4) else site.ground
    for _ in range(dice.between(1, 6 if spacing < 3 else 3)):
        site.pillar(height)
        between(dice.between(max(spacing - 1, 1), spacing))
        height = min(max(height + dice.between(-1, 2), 1), JUMP)
    site.ground(1)


def obstacles(site: Site) -> None:
    for _ in range(site.dice.between(1, 3)):
        obstacle(site, site.dice.between(1, JUMP))
        site.ground(site.dice.between(0, 6))


def ascent(site: Site, height: int) -> None:
    """Steps up, which may be steep, broken by holes, or hollow beneath."""
    dice = site.dice
    holes = dice.pick((0, 0, 0.3, 0.6)) if site.risk(0.9) else 0
    hole = site.gap if dice.chance(0.75) else site.ground
    tread = dice.pick((1, 1, 1, 1, 1, 1, 2))
    rise = dice.pick((1, 1, 1, 1, 1, 1, 2))
    hollow, missing = dice.chance(0.08), 0
    for step in range(dice.pick((1, 1, 1, 1, 2)), height, rise):
        if step > 1 and missing * tread < 2 and dice.chance(holes):
            (hole if step < JUMP else site.gap)(tread)
            missing += 1
            continue
        left, missing = site.pillar(step, tread), 0
        if hollow:
            site.fill(Block.EMPTY, left, site.top + 1, tread, step - 1)
    site.pillar(height, dice.pick((1, 2, 2, 3)))


def stairs(site: Site) -> None:
    """Steps up, and then a drop, a pit or steps down."""
    dice = site.dice
    height = min(dice.pick((3, 4, 4, 4, 5, 6, 8)), site.floor - site.roof - 3)
    ascent(site, max(height, 1))
    over_a_pit = dice.chance(0.25 + 0.4 * site.difficulty)
    if over_a_pit:
        site.gap(site.scaled(2, 5))
    if dice.chance(0.5):
        if not over_a_pit and height <= JUMP:
            site.ground(dice.between(0, 3))
        for step in range(height - dice.pick((0, 0, 1, -1)), 0, -1):
            site.pillar(step)
    site.ground(dice.between(1, 3))


def floating_steps(site: Site) -> None:
    """Single blocks that climb over a pit."""
    dice = site.dice
    site.ground(2)
    site.pillar(dice.between(0, 2))
    for _ in range(dice.between(2, 4)):
        site.gap(site.scaled(1, 3))
        site.top, width = max(site.top - dice.between(1, 2), site.roof + 3), site.scaled(2, 1)
        site.fill(site.materials.stone, site.gap(width), site.top, width)
    site.gap(dice.between(0, 3))
    site.ground(dice.between(1, 3))


def cannons(site: Site) -> None:
    """Cannons on the ground, on one another, or on blocks in the air."""
    dice = site.dice
    for _ in range(site.scaled(1, 3)):
        height, left = dice.pick((1, 2, 2, 2, 3)), site.ground(3)
        bottom = site.floor
        if bottom > 7 and dice.chance(0.2):
            extras.bricks(site, left, bottom := bottom - 4, 3)
        top = max(bottom - height, 1)
        shapes.cannon(site.blocks, left + 1, top, bottom)
        if site.floor - top <= 2 and top > 3 and site.risk(0.4):
            shapes.cannon(site.blocks, left + 1, top - dice.between(1, 2), top)
        site.ground(dice.between(0, 7))


def high_wall(site: Site) -> None:
    """A wall or a pipe too high to jump, with something before it to climb by."""
    dice = site.dice
    height = min(site.scaled(5, 9), site.floor - site.roof - 2)
    step = dice.between(max(height - JUMP, 2), JUMP)
    site.ground(2)
    if height <= 2 * JUMP and dice.chance(0.4):
        obstacle(site, min(step, JUMP))
        site.ground(dice.between(0, 2))
    else:
        width = dice.between(1, 3)
        left = site.ground(width + dice.between(0, 2) + (height > 2 * JUMP))
        extras.bricks(site, left, site.floor - min(max(step, 3), JUMP), width)
        if height > 2 * JUMP:
            extras.bricks(site, site.x - 1, site.floor - 7, 1)
    obstacle(site, max(height, 1))
    site.ground(dice.between(2, 4))


def spring(site: Site) -> None:
    """A spring before a high wall, before a pit, or for its own sake."""
    dice = site.dice
    site.ground(dice.between(3, 5))
    column, row = site.x - 1, max(site.floor - 2, 1)
    site.blocks[row : row + 2, column] = Block.SPRING, Block.SPRING_BASE
    site.foothold(column, row - JUMP, 1)
    roll = dice.fraction()
    if roll < 0.65:
        site.ground(dice.between(0, 2))
        site.pillar(min(dice.between(5, 10), site.floor - site.roof - 1), dice.between(1, 2))
    elif roll < 0.85:
        site.gap(site.scaled(2, 6))
    site.ground(dice.between(3, 5))


def terrace(site: Site) -> None:
    """The ground rises or falls, perhaps across a pit."""
    dice = site.dice
    if site.risk(0.4):
        site.gap(site.scaled(1, 4))
    lowest = min(site.floor + JUMP, GROUND_ROW)
    site.floor = dice.between(max(site.floor - 3, site.roof + 4, 6), lowest)
    site.ground(dice.between(2, 8))


def rough(site: Site) -> None:
    """Ground with no plan: runs of random heights, holes and loose blocks."""
    dice = site.dice
    longest, steepest = dice.pick((1, 2, 3, 5)), site.scaled(1, JUMP)
    block = dice.pick((site.materials.mass, site.materials.stone, site.materials.brick))
    left, height = site.x, 0
    for _ in range(dice.between(3, 6)):
        if site.risk(0.3):
            site.gap(site.scaled(1, 4))
        height += dice.between(-steepest, steepest)
        height = max(min(height, site.floor - site.roof - 4), 0)
        site.pillar(height, dice.between(1, longest), block)
    site.ground(1)
    if dice.chance(0.4):
        extras.scatter(site, dice.between(left, site.x - 1))
