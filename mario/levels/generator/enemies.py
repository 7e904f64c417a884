"""Who lives in a level: walkers on its ledges, swimmers, and frenzies."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from mario.levels.generator.dice import Odds
from mario.levels.generator.site import LIFTS, SLOT_COLUMNS, SLOTS, Site
from mario.levels.level import SCREEN_COLUMNS, Block, Kind
from mario.levels.shapes import IS_SOLID

SWIMMERS = frozenset((Kind.BLOOPER, Kind.GREY_CHEEP, Kind.RED_CHEEP))
SENTRIES = frozenset((Kind.RED_KOOPA, Kind.HAMMER_BRO))  # they never walk off a ledge
VITAL = LIFTS | {Kind.BOWSER}
NEVER_THINNED = VITAL | {Kind.SCROLL_STOP, Kind.STOP_FRENZY, Kind.FLAME_FRENZY, Kind.BULLET_FRENZY}
LARGEST_GROUP = {
    Kind.GOOMBA: 3,
    Kind.GREEN_KOOPA: 3,
    Kind.BUZZY_BEETLE: 3,
    Kind.RED_KOOPA: 2,
    Kind.HOPPING_PARATROOPA: 3,
    Kind.SPINY: 2,
}
# The lowest difficulty at which each lives in a level.
APPEARS = {
    Kind.HOPPING_PARATROOPA: 0.15,
    Kind.BUZZY_BEETLE: 0.2,
    Kind.SPINY: 0.3,
    Kind.HAMMER_BRO: 0.45,
    Kind.BULLET_BILL: 0.3,
}


def roster(site: Site, weights: Mapping[Kind, float]) -> Odds[Kind]:
    return site.dice.skew(
        {kind: w for kind, w in weights.items() if APPEARS.get(kind, 0) <= site.difficulty}
    )


def populate(site: Site, kinds: Odds[Kind], groups: int, last: int) -> None:
    """Add groups of enemies, from the second screen to the column `last`."""
    dice = site.dice
    for _ in range(groups):
        kind, first = dice.draw(kinds), dice.between(SCREEN_COLUMNS + 1, last)
        if kind in SWIMMERS or kind in (Kind.FLYING_PARATROOPA, Kind.BULLET_BILL):
            if site.is_clear(first, row := dice.between(2, 10)):
                site.put(kind, first, row)
            continue
        size = dice.between(1, LARGEST_GROUP.get(kind, 1) - (not site.risk(1.2)))
        spacing, storey = dice.between(1, 2) + (kind is Kind.HOPPING_PARATROOPA), dice.fraction()
        for column in range(first, first + size * spacing, spacing):
            if rows := site.surfaces(column):
                row = rows[int(storey * len(rows))]
                if kind not in SENTRIES or _is_wide(site, column, row):
                    site.put(kind, column, row - 1)


def _is_wide(site: Site, column: int, row: int) -> bool:
    """Whether a ledge has 4 columns, so that Mario can land on it beside an enemy."""
    solid = IS_SOLID.take(site.blocks[row, column - 3 : column + 4]).tolist()
    return any(all(solid[first : first + 4]) for first in range(4))


def _vital_columns(site: Site) -> list[int]:
    """Where the things are that Mario may need, which must find a free slot."""
    springs = np.flatnonzero((site.blocks[:, : site.x] == int(Block.SPRING)).any(0)).tolist()
    return sorted(springs + [column for kind, column, _ in site.things if kind in VITAL])


def thin_out(site: Site) -> None:
    """Take away the enemies that could keep a lift or a spring from appearing."""
    vital = _vital_columns(site)
    for column in vital:
        # The game sets up plants and springs further ahead than other things.
        first, last = column - SLOT_COLUMNS - 6, column + 6
        room = SLOTS - 1 - sum(column - SLOT_COLUMNS < other <= column for other in vital)
        kept = []
        for thing in site.things:
            if first < thing.column <= last and thing.kind not in NEVER_THINNED:
                room -= 1 + (thing.kind is Kind.LONG_FIREBAR)
                if room < 0:
                    continue
            kept.append(thing)
        site.things = kept


def frenzy(site: Site, kind: Kind, last: int) -> None:
    """Enemies that keep coming. Those that fill every slot get a stretch with no lift or spring."""
    first = SCREEN_COLUMNS + 2
    if kind is not Kind.BULLET_FRENZY:
        edges = sorted([first - 8, *_vital_columns(site), last + SLOT_COLUMNS])
        first, last = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
        first, last = first + 8, last - SLOT_COLUMNS
    if last - first > SCREEN_COLUMNS:
        slack = (last - first) // 3
        site.put(kind, first + site.scaled(slack, 0) * site.dice.between(0, 1), 1)
        if kind is not Kind.BULLET_FRENZY or site.dice.chance(0.4):
            site.put(Kind.STOP_FRENZY, last - site.scaled(slack, 0) * site.dice.between(0, 1))
