"""The kinds of level, as tables of weights. Each level skews its theme's weights in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mario.levels.generator import ends, extras, ground, indoors, sky, water
from mario.levels.generator.extras import Extra
from mario.levels.generator.site import Piece
from mario.levels.level import Area, Kind, Palette, Scenery

# The lowest difficulty at which a piece is used.
APPEARS: dict[Piece, float] = {
    ground.wide_pit: 0.2,
    ground.footholds: 0.2,
    ground.guarded_pit: 0.15,
    ground.pipes_over_pits: 0.35,
    ground.floating_steps: 0.3,
    ground.cannons: 0.3,
    ground.hammer_bros: 0.3,
    ground.high_wall: 0.2,
    ground.spring: 0.15,
    sky.high_road: 0.15,
    sky.islands: 0.15,
    sky.lifts: 0.1,
    sky.lift_shaft: 0.1,
    sky.ferry: 0.3,
    indoors.dead_end: 0.15,
}


@dataclass(frozen=True)
class Theme:
    area: Area
    pieces: Mapping[Piece, float]
    extras: Mapping[Extra, float]
    enemies: Mapping[Kind, float]
    crowd: float  # groups of enemies in 100 columns, at middling difficulty
    begin: ends.Beginning = ends.field
    end: ends.Ending = ends.flagpole
    columns: tuple[int, int] = (125, 195)  # before the end
    frenzies: Mapping[Kind, float] = field(default_factory=dict)  # each one's share of levels
    palettes: Mapping[Palette, float] = field(default_factory=lambda: {Palette.USUAL: 1})
    scenery: Mapping[Scenery, float] = field(default_factory=lambda: {Scenery.NONE: 1})
    coins: float = 6  # rows of them in 100 columns, at most
    rest: int = 6  # the most columns of plain ground between pieces, at the highest difficulty
    aloft: bool = False  # no plain ground is laid between its pieces
    hilly: bool = False  # its ground doesn't tend back to the usual height


_WALKERS = {
    Kind.GOOMBA: 10,
    Kind.GREEN_KOOPA: 6,
    Kind.RED_KOOPA: 2,
    Kind.HOPPING_PARATROOPA: 5,
    Kind.BUZZY_BEETLE: 2.5,
    Kind.SPINY: 0.7,
    Kind.HAMMER_BRO: 0.6,
    Kind.FLYING_PARATROOPA: 0.3,
    Kind.BULLET_BILL: 0.1,
}
_CLUTTER: dict[Extra, float] = {
    extras.block_row: 6,
    extras.pipe: 2,
    extras.cannon: 1,
    extras.stump: 2,
    extras.hole: 3,
    extras.overhang: 1,
    extras.scatter: 1,
    extras.hidden_block: 0.5,
}
_SKIES = {
    Palette.USUAL: 10,
    Palette.NIGHT: 3,
    Palette.SNOW: 3,
    Palette.NIGHT_SNOW: 2.5,
    Palette.GREY: 0.8,
    Palette.MUSHROOM: 0.4,
}

OVERWORLD = Theme(
    Area.OVERWORLD,
    {
        ground.meadow: 5,
        ground.block_rows: 10,
        ground.pit: 8,
        ground.wide_pit: 3,
        ground.footholds: 3.5,
        ground.guarded_pit: 5,
        ground.pipes: 9,
        ground.pipes_over_pits: 1.5,
        ground.raised_pipe: 1.2,
        ground.pillars: 2,
        ground.obstacles: 3,
        ground.stairs: 8,
        ground.floating_steps: 1,
        ground.cannons: 4,
        ground.hammer_bros: 3,
        ground.high_wall: 3,
        ground.spring: 1.5,
        ground.terrace: 0.4,
        ground.rough: 0.5,
        sky.islands: 2,
        sky.bridge: 0.6,
        sky.trees: 0.3,
        sky.lifts: 0.5,
        indoors.dead_end: 1,
        indoors.slot: 0.4,
        indoors.brickwork: 0.4,
    },
    _CLUTTER,
    _WALKERS,
    crowd=7.5,
    columns=(140, 200),
    frenzies={Kind.LAKITU: 0.2, Kind.BULLET_FRENZY: 0.06, Kind.FLYING_CHEEP_FRENZY: 0.03},
    palettes=_SKIES,
    scenery={Scenery.HILLS: 5, Scenery.FENCES: 6, Scenery.CLOUDS: 1, Scenery.NONE: 0.3},
)

UNDERGROUND = Theme(
    Area.UNDERGROUND,
    {
        ground.meadow: 3,
        ground.block_rows: 5,
        ground.pit: 5,
        ground.wide_pit: 1,
        ground.footholds: 3,
        ground.guarded_pit: 4,
        ground.pipes: 7,
        ground.pipes_over_pits: 1,
        ground.pillars: 4,
        ground.obstacles: 2,
        ground.stairs: 4,
        ground.cannons: 0.5,
        ground.high_wall: 3,
        ground.terrace: 1,
        ground.rough: 1,
        sky.islands: 1,
        sky.lifts: 0.5,
        sky.lift_shaft: 8,
        indoors.tunnel: 4,
        indoors.slot: 4,
        indoors.dead_end: 3,
        indoors.brickwork: 9,
        indoors.lanes: 2,
    },
    {**_CLUTTER, extras.overhang: 5, extras.cannon: 0.2},
    {**_WALKERS, Kind.HOPPING_PARATROOPA: 1, Kind.BUZZY_BEETLE: 4, Kind.HAMMER_BRO: 0.2},
    crowd=6.5,
    begin=ends.drop,
    end=ends.side_pipe,
    rest=4,
)

TREETOPS = Theme(
    Area.OVERWORLD,
    {
        sky.trees: 20,
        sky.tiered_trees: 5,
        sky.high_road: 3,
        sky.lifts: 13,
        sky.lift_shaft: 0.5,
        sky.islands: 1,
        sky.short_bridges: 0.5,
        sky.ferry: 0.4,
        ground.spring: 0.3,
    },
    {extras.coins: 2, extras.block_row: 1, extras.canopy: 3, extras.stump: 0.2},
    {
        Kind.RED_KOOPA: 10,
        Kind.GOOMBA: 5,
        Kind.GREEN_KOOPA: 1,
        Kind.HOPPING_PARATROOPA: 1,
        Kind.FLYING_PARATROOPA: 0.5,
    },
    crowd=5,
    columns=(110, 160),
    coins=10,
    frenzies={Kind.BULLET_FRENZY: 0.3, Kind.LAKITU: 0.02},
    palettes={**_SKIES, Palette.GREY: 3, Palette.SNOW: 1, Palette.MUSHROOM: 5},
    scenery={Scenery.CLOUDS: 10, Scenery.NONE: 0.5},
    aloft=True,
)

BRIDGES = replace(
    TREETOPS,
    pieces={
        sky.bridge: 30,
        sky.short_bridges: 6,
        sky.trees: 3,
        sky.islands: 1,
        sky.lifts: 0.4,
        ground.stairs: 1,
    },
    extras={extras.coins: 3, extras.block_row: 1, extras.stump: 0.3},
    enemies={**TREETOPS.enemies, Kind.GREEN_KOOPA: 4, Kind.FLYING_PARATROOPA: 4},
    crowd=2.5,
    columns=(140, 200),
    frenzies={Kind.FLYING_CHEEP_FRENZY: 1.3, Kind.BULLET_FRENZY: 0.2},
    palettes=_SKIES,
)

WATER = Theme(
    Area.WATER,
    {
        ground.meadow: 5,
        water.coral: 6,
        water.shelves: 6,
        water.gate: 4,
        water.chasm: 5,
        water.reef: 1,
    },
    {extras.overhang: 2, extras.stump: 1, extras.hole: 1},
    {Kind.BLOOPER: 10, Kind.GREY_CHEEP: 2, Kind.RED_CHEEP: 2},
    crowd=9,
    begin=ends.drop,
    end=ends.water_pipe,
    columns=(120, 180),
    frenzies={Kind.BULLET_FRENZY: 1.5},
)

CASTLE = Theme(
    Area.CASTLE,
    {
        indoors.room: 9,
        indoors.tunnel: 7,
        indoors.lava_pits: 8,
        indoors.firebar_hall: 9,
        indoors.lanes: 3,
        indoors.trenches: 4,
        indoors.dead_end: 0.7,
        indoors.brickwork: 0.7,
        sky.islands: 5,
        sky.lift_shaft: 2.5,
        sky.lifts: 2,
        ground.meadow: 2,
        ground.pit: 3,
        ground.wide_pit: 1,
        ground.pipes: 1.5,
        ground.stairs: 0.7,
        ground.terrace: 2,
    },
    {
        extras.firebar: 5,
        extras.overhang: 4,
        extras.block_row: 1,
        extras.hole: 1,
        extras.hidden_block: 1,
    },
    _WALKERS,
    crowd=0.7,
    begin=ends.steps_down,
    end=ends.axe,
    columns=(128, 176),
    coins=1,
    rest=2,
    hilly=True,
)

# Like the levels that people and programs make: a little of everything, on uneven ground.
ROUGH = replace(
    OVERWORLD,
    pieces={
        **dict.fromkeys([*CASTLE.pieces, *UNDERGROUND.pieces, *TREETOPS.pieces], 1),
        **dict.fromkeys(OVERWORLD.pieces, 2),
        indoors.room: 0,
        indoors.firebar_hall: 0.3,
        ground.rough: 20,
        ground.terrace: 14,
    },
    extras={**_CLUTTER, extras.scatter: 4, extras.canopy: 4, extras.cannon: 2},
    enemies={**_WALKERS, Kind.RED_KOOPA: 5, Kind.SPINY: 3},
    columns=(115, 180),
    rest=3,
    frenzies={Kind.LAKITU: 0.05, Kind.BULLET_FRENZY: 0.05},
    hilly=True,
)

# Each with its share of levels.
THEMES = {
    "overworld": (OVERWORLD, 35),
    "underground": (UNDERGROUND, 10),
    "treetops": (TREETOPS, 15),
    "bridges": (BRIDGES, 6),
    "water": (WATER, 6),
    "castle": (CASTLE, 18),
    "rough": (ROUGH, 10),
}
