"""A Level as the bytes that loader.s reads, which a machine sees at $5000 to $7FFF.

A level has two rooms: itself, and the one behind its side pipe. Each has a header, a list of things
from left to right, and its columns. A column takes 16 bytes, so a screen's take one page of memory.
"""

from typing import NamedTuple

import numpy as np

from mario.levels.level import (
    CLOCKS,
    MOST_COLUMNS,
    ROWS,
    SCREEN_COLUMNS,
    Area,
    Backdrop,
    Block,
    Kind,
    Level,
    Palette,
)
from mario.nes.console import EXPANSION, Bytes

HEADERS, THINGS, COLUMNS = EXPANSION.start, 0x5040, 0x6000
HEADER_SIZE, COLUMN_SIZE = 32, 16  # bytes
SIDE = 16  # of a block, in pixels
PAGE = 256  # bytes, or pixels
EXIT_COLUMNS = COLUMNS + MOST_COLUMNS * COLUMN_SIZE + PAGE
PIRANHA_Y, BOWSER_NEAR, WHIRLPOOL = range(ROWS, COLUMN_SIZE)  # in a column, after its blocks
END_OF_THINGS = (0xFF,) * 4  # a thing that never comes into sight
WIDEST_WHIRLPOOL = 15  # columns, from the one before its pit
TOP = 32  # the y of the first row

_BACKDROPS = {Backdrop.NONE: 0, Backdrop.WALL: 2, Backdrop.SEA: 3}
# What to add to the corner of a thing's block for the x and y that the game begins it from.
_FEET = 0, -SIDE
_OFFSETS = {
    **{kind: (0, 0) for kind in Kind if kind.name.endswith(("FIREBAR", "LIFT", "LIFTS"))},
    Kind.BALANCE_LIFT: (0, 2),
    **dict.fromkeys((Kind.RISING_LIFT, Kind.SINKING_LIFT), (-12, 0)),
}
_WATER = np.array([Block.WAVES, *[Block.WATER] * (ROWS - 1)], np.uint8)
# The game looks at columns past a level's end. They repeat its last one, but for these.
_REPEATED = np.arange(256, dtype=np.uint8)
_REPEATED[[Block.POLE_BALL, Block.POLE, Block.AXE, Block.CANNON, Block.SPRING]] = Block.EMPTY


class Header(NamedTuple):
    """A room's settings, a byte each, most of them in the game's own numbers."""

    area: int
    colours: int
    style: int
    scenery: int
    backdrop: int
    things_low: int
    things_high: int
    columns_high: int
    last_page: int  # of its columns, which stands for every later one
    stop_x: int  # where the screen's left edge stops
    stop_page: int
    # Only the first room's are used.
    world: int
    clock: int
    start_x: int
    start_y: int
    width_low: int  # in pixels
    width_high: int


def _plain_room() -> Level:
    blocks = np.zeros((ROWS, 2 * SCREEN_COLUMNS), np.uint8)
    blocks[11:] = Block.GROUND
    blocks[9:11, 3:5] = (
        (Block.PIPE_TOP_LEFT, Block.PIPE_TOP_RIGHT),
        (Block.PIPE_LEFT, Block.PIPE_RIGHT),
    )
    blocks[:11, 22] = Block.POLE_BALL, *[Block.POLE] * 9, Block.STAIR
    return Level(blocks)


PLAIN_ROOM = _plain_room()


def level_memory(level: Level) -> bytes:
    memory = np.zeros(len(EXPANSION), np.uint8)

    def write(address: int, data: Bytes) -> None:
        memory[address - EXPANSION.start :][: data.size] = data.ravel()

    things_at = THINGS
    rooms = (level, COLUMNS), (level.exit_room or PLAIN_ROOM, EXIT_COLUMNS)
    for number, (room, columns_at) in enumerate(rooms):
        things, columns = _things(room), _columns(room)
        header = _header(room, things_at, columns_at, len(columns) // SCREEN_COLUMNS)
        write(HEADERS + number * HEADER_SIZE, np.array(header, np.uint8))
        write(things_at, things)
        write(columns_at, columns)
        things_at += things.size
    return memory.tobytes()


def level_width(memory: bytes) -> int:
    """In pixels. It is 0 where there is no level memory."""
    first = Header._fields.index("width_low")
    return int.from_bytes(memory[first : first + 2], "little")


def _header(room: Level, things_at: int, columns_at: int, pages: int) -> Header:
    stops = (column + 1 for kind, column, _ in room.things if kind is Kind.SCROLL_STOP)
    stop = SIDE * max(min(stops, default=room.width) - SCREEN_COLUMNS, 0)
    mushroom = room.palette == Palette.MUSHROOM
    return Header(
        area=room.area,
        colours=0 if mushroom else room.palette,
        style=mushroom,
        scenery=room.scenery,
        backdrop=_BACKDROPS[room.backdrop],
        things_low=things_at % PAGE,
        things_high=things_at // PAGE,
        columns_high=columns_at // PAGE,
        last_page=pages - 1,
        stop_x=stop % PAGE,
        stop_page=stop // PAGE,
        world=room.world - 1,
        clock=CLOCKS.index(room.clock) + 1,
        start_x=SIDE * room.start[0],
        start_y=TOP + SIDE * (room.start[1] - 1),
        width_low=SIDE * room.width % PAGE,
        width_high=SIDE * room.width // PAGE,
    )


def _things(room: Level) -> Bytes:
    """The x, page, y and kind of each. Piranhas come with their columns, as in the game."""
    listed = []
    for kind, column, row in room.things:
        if kind not in (Kind.PIRANHA, Kind.SCROLL_STOP):
            right, down = _OFFSETS.get(kind, _FEET)
            listed.append((max(SIDE * column + right, 0), TOP + SIDE * row + down, kind))
    listed.sort(key=lambda thing: thing[0])
    entries = [(x % PAGE, x // PAGE, y, kind) for x, y, kind in listed]
    return np.array([*entries, END_OF_THINGS], np.uint8)


def _columns(room: Level) -> Bytes:
    """[columns, COLUMN_SIZE], in whole pages. The last page lies wholly past the room's end."""
    pages = -(-room.width // SCREEN_COLUMNS) + 1
    columns = np.zeros((pages * SCREEN_COLUMNS, COLUMN_SIZE), np.uint8)
    blocks = columns[:, :ROWS]
    blocks[: room.width] = room.blocks.T
    blocks[room.width :] = _REPEATED[room.blocks[:, -1]]
    if room.area == Area.WATER:
        pits = ~room.blocks[-2:].any(0)
        edges = np.flatnonzero(np.diff(pits, prepend=False, append=False))
        firsts, ends = edges[::2], edges[1::2]
        columns[firsts, WHIRLPOOL] = SIDE * np.minimum(ends - firsts + 1, WIDEST_WHIRLPOOL)
        np.copyto(blocks, _WATER, where=blocks == Block.EMPTY)
    for kind, column, row in room.things:
        if kind is Kind.PIRANHA:
            columns[column, PIRANHA_Y] = TOP + SIDE * row
        elif kind is Kind.BOWSER:
            columns[column, BOWSER_NEAR] = True
    return columns
