"""Makes a ROM of Super Mario Bros. play a Level. Only a copy in memory is patched.

The game's own stages are overwritten with loader.s, and a few of its routines are sent there.
"""

from functools import cache
from importlib.resources import files

from mario.levels import memory
from mario.levels.level import ROWS, Block, Kind
from mario.nes.assembler import assemble
from mario.nes.native import GamePak
from mario.nes.rom import EUROPEAN_INTERVAL, HEADER, Rom, program

PROGRAM = range(0x8000, 0x10000)
STAGE_DATA = 0x9D70  # 4,460 bytes
HALFWAY_PAGES = range(0x91BD, 0x91CD)  # where a late death leads, in each stage

# The game's RAM, and the numbers that it keeps there.
# fmt: off
NAMES = {
    "SCRATCH": 0x06, "SLOT": 0x08, "MARIO_STATE": 0x0E, "MARIO_X": 0x86, "MARIO_Y": 0xCE,
    "ENEMY_FLAG": 0x0F, "ENEMY_KIND": 0x16, "ENEMY_PAGE": 0x6E, "ENEMY_X": 0x87,
    "ENEMY_Y_SCREEN": 0xB6, "ENEMY_Y": 0xCF, "SPRING_Y": 0x58, "FRENZY": 0x06CB,
    "NEXT_CANNON": 0x046A, "CANNON_PAGE": 0x046B, "CANNON_X": 0x0471, "CANNON_Y": 0x0477,
    "NEXT_WHIRLPOOL": 0x046A, "WHIRLPOOL_PAGE": 0x046B, "WHIRLPOOL_X": 0x0471,
    "WHIRLPOOL_WIDTH": 0x0477,
    "COLUMN_BUFFER": 0x06A1, "PAGE": 0x0725, "COLUMN_IN_PAGE": 0x0726, "COINS_TIMED": 0x06BC,
    "SCREEN_LEFT_PAGE": 0x071A, "SCREEN_LEFT_X": 0x071C, "SCROLL_LOCK": 0x0723,
    "SCREEN_RIGHT_PAGE": 0x071B, "SCREEN_RIGHT_X": 0x071D,
    "AREA_TYPE": 0x074E, "COLOURS": 0x0744, "STYLE": 0x0733, "SCENERY": 0x0742, "BACKDROP": 0x0741,
    "CLOCK_SETTING": 0x0715, "ENTRANCE": 0x0752, "WORLD": 0x075F, "NEXT_UPLOAD": 0x0773,
    "QUEUE_LENGTH": 0x0300,
    # The loader's own. The first two are where the game points at an area and at its enemies.
    "ROOM": 0xE7, "THING": 0xE9, "COLUMN": 0x06,

    "SLOTS": 5, "CANNONS": 6, "WHIRLPOOLS": 5, "ENTERING": 7, "BOWSERS_COLOURS": 8,
    "SPINY_KIND": 0x12, "SPRING_KIND": 0x32, "QUEUE_HALF_FULL": 0x20,
    "AHEAD": 48,  # pixels beyond the screen, at which a thing begins
}
# fmt: on

# The game's code: its address in the European release, and in the American and the Lost Levels.
ROUTINES = {
    "game_colour_mario": (0x85F1, 0x85F1),
    "game_show_numbers": (0x8F06, 0x8F06),
    "game_raise_flag": (0x99B1, 0x99B1),
    "game_feed_frenzy": (0xC21C, 0xC216),
    "game_begin_enemy": (0xC22C, 0xC226),
    "game_begin_piranha": (0xC78D, 0xC787),
}
# What takes the place of an instruction of the game's, at those two addresses.
PATCHES = {
    "jmp load_room": (0x9C22, 0x9C22),
    "jsr load_column": (0x94D3, 0x94D3),
    "jmp load_thing": (0xC14A, 0xC144),
    "jsr place_mario": (0x9175, 0x9175),
    "jsr read_scroll_lock": (0xAF9D, 0xAF9D),
    "jsr show_score": (0xBC3B, 0xBC36),
    "cpy #0": (0xB074, 0xB074),  # Mario need not fall below row 1 before the pad works
    "lda CANNON_Y,y": (0xB9DC, 0xB9D7),  # a cannon on page 0 fires too
}


def game_pak(rom: Rom, level_memory: bytes, name: str = "") -> GamePak:
    """What plays a level, which `memory.level_memory` has laid out, by this ROM's physics."""
    return GamePak(rom, program(patched(rom), rom.nes_py_timing), level_memory, name)


@cache
def patched(rom: Rom) -> bytes:
    if len(rom.data) < HEADER + len(PROGRAM):
        raise rom.unplayable("it is too small to be Super Mario Bros")
    release = 0 if rom.interval == EUROPEAN_INTERVAL else 1
    names = {
        **NAMES,
        **{name: addresses[release] for name, addresses in ROUTINES.items()},
        **{field: offset for offset, field in enumerate(memory.Header._fields)},
        **Block.__members__,
        **Kind.__members__,
        "HEADERS": memory.HEADERS,
        "HEADER_SIZE": memory.HEADER_SIZE,
        "ROWS": ROWS,
    }
    source = (files(__package__) / "loader.s").read_text(encoding="utf-8")
    loader, names = assemble(source, STAGE_DATA, names)
    changes = {STAGE_DATA: loader, HALFWAY_PAGES.start: bytes(len(HALFWAY_PAGES))}
    for instruction, addresses in PATCHES.items():
        changes[addresses[release]], _ = assemble(instruction, addresses[release], names)

    data = bytearray(rom.data)
    for address, code in changes.items():
        offset = HEADER + address - PROGRAM.start
        data[offset : offset + len(code)] = code
    return bytes(data)
