"""Each mapper, on small programs of our own. conftest.py describes their cartridges."""

import numpy as np
import pytest

from mario.nes import palette
from mario.nes.console import press
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom

VERTICAL, FOUR_SCREENS = 0x01, 0x08
BLACK, WHITE = 0x0F, 0x30


def store(address, *values):
    return "".join(f"lda #{value} / sta {address}\n" for value in values)


def mmc1(address, value):
    return store(address, *(value >> bit & 1 for bit in range(5)))


def mmc3(select, bank):
    return store("$8000", select) + store("$8001", bank)


def point_at(address):
    return store("ADDRESS", address >> 8, address & 0xFF)


# Each slot of the program is read in three ways, and run. Then the patterns are read, and each
# nametable is given its number, the last first, and read back.
SURVEY = "".join(
    [
        *(
            f"lda {at} / sta {slot} / ldx #0 / lda {at},x / sta {4 + slot}\n"
            f"{store('$81', at >> 8)} ldy #0 / lda ($80),y / sta {8 + slot}\n"
            f"jsr {at + 1} / sta {12 + slot}\n"
            for slot, at in enumerate(range(0x8000, 0x10000, 0x2000))
        ),
        *(f"{point_at(n * 0x400)} lda DATA / lda DATA / sta {16 + n}\n" for n in range(8)),
        *(point_at(0x2000 + n * 0x400) + store("DATA", n) for n in (3, 2, 1, 0)),
        *(f"{point_at(0x2000 + n * 0x400)} lda DATA / lda DATA / sta {24 + n}\n" for n in range(4)),
    ]
)
ACROSS, DOWN, ONE = [0, 0, 2, 2], [0, 1, 0, 1], [0, 0, 0, 0]
FIRST = [*range(8)]

# fmt: off
CASES = {
    "0 repeats 16 KB": ({"program": 16}, "", [0, 1, 0, 1], FIRST, ACROSS),
    "0 ignores writes": ({"flags": VERTICAL}, store("$8000", 1), [0, 1, 2, 3], FIRST, DOWN),
    "0 with four screens": ({"flags": FOUR_SCREENS}, "", [0, 1, 2, 3], FIRST, [0, 1, 2, 3]),
    "1 fixes the last half": (
        {"mapper": 1, "program": 128, "patterns": 32}, mmc1("$e000", 3) + mmc1("$a000", 3),
        [6, 7, 14, 15], [*range(8, 16)], ONE,
    ),
    "1 fixes the first half": (
        {"mapper": 1, "program": 128, "patterns": 32},
        mmc1("$8000", 0x1A) + mmc1("$e000", 3) + mmc1("$a000", 5) + mmc1("$c000", 2),
        [0, 1, 6, 7], [20, 21, 22, 23, 8, 9, 10, 11], DOWN,
    ),
    "1 switches 32 KB": (
        {"mapper": 1, "program": 128}, mmc1("$8000", 0x03) + mmc1("$e000", 5),
        [8, 9, 10, 11], FIRST, ACROSS,
    ),
    "1 drops its bits on a reset": (
        {"mapper": 1, "program": 128},
        mmc1("$8000", 0x03) + store("$e000", 1, 1, 0x80) + mmc1("$e000", 2),
        [4, 5, 14, 15], FIRST, ACROSS,
    ),
    "1 takes only the first write of an INC": (  # which is of $ff, a reset
        {"mapper": 1, "program": 128}, store("$e000", 1) + "inc $8100\n" + mmc1("$e000", 2),
        [4, 5, 14, 15], FIRST, ONE,
    ),
    "1 reaches 512 KB": (
        {"mapper": 1, "program": 512}, mmc1("$a000", 0x10) + mmc1("$e000", 1),
        [34, 35, 62, 63], FIRST, ONE,
    ),
    "2 switches the first half": (
        {"mapper": 2, "program": 128}, store("$c000", 5), [10, 11, 14, 15], FIRST, ACROSS,
    ),
    "2 wraps a bank past the last": (
        {"mapper": 2, "program": 64}, store("$c000", 0xF9), [2, 3, 6, 7], FIRST, ACROSS,
    ),
    "2 keeps the last bank of an odd size": (
        {"mapper": 2, "program": 48}, store("$c000", 1), [2, 3, 4, 5], FIRST, ACROSS,
    ),
    "2 has bus conflicts if NES 2.0 says so": (  # the byte there is 14
        {"mapper": 2, "program": 128, "header": b"\x08\x20"}, store("$c000", 3),
        [4, 5, 14, 15], FIRST, ACROSS,
    ),
    "3 switches the patterns": (
        {"mapper": 3, "patterns": 32}, store("$8000", 2), [0, 1, 2, 3], [*range(16, 24)], ACROSS,
    ),
    "4 switches every bank": (
        {"mapper": 4, "program": 128, "patterns": 64},
        "".join(map(mmc3, range(8), [11, 20, 30, 41, 52, 63, 5, 9])) + store("$a000", 0),
        [5, 9, 14, 15], [10, 11, 20, 21, 30, 41, 52, 63], DOWN,
    ),
    "4 swaps its halves": (
        {"mapper": 4, "program": 128, "patterns": 64, "flags": VERTICAL},
        "".join(map(mmc3, range(8), [11, 20, 30, 41, 52, 63, 5, 9]))
        + store("$9ffe", 0xC0) + store("$a000", 1),
        [14, 9, 5, 15], [30, 41, 52, 63, 10, 11, 20, 21], ACROSS,
    ),
    "4 can't undo four screens": (
        {"mapper": 4, "flags": FOUR_SCREENS}, store("$a000", 1), [0, 1, 2, 3], FIRST, [0, 1, 2, 3],
    ),
    "7 switches all of the program": (
        {"mapper": 7, "program": 128}, store("$8000", 2), [8, 9, 10, 11], FIRST, ONE,
    ),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_a_mapper_shows_the_banks_that_it_is_told_to(run, case):
    layout, writes, program, patterns, nametables = CASES[case]
    console = run(writes + SURVEY, **layout)
    assert console.ram[0, :28].tolist() == program * 4 + patterns + nametables
    assert console.gather(np.arange(0x8000, 0xFFFF, 0x2000, np.uint16)).tolist() == [program]


def test_mapper_7_chooses_between_two_screens(run):
    def on(screen, code):
        return store("$8000", screen << 4) + point_at(0x2C00) + code

    fill = on(0, store("DATA", 7)) + on(1, store("DATA", 9))
    read = on(0, "lda DATA / lda DATA / sta 0\n") + on(1, "lda DATA / lda DATA / sta 1\n")
    assert run(fill + read, mapper=7).ram[0, :2].tolist() == [7, 9]


@pytest.mark.parametrize(
    ("mapper", "switch", "bank"),
    [(1, mmc1("$8000", 0) + mmc1("$e000", 2), 7), (7, store("$8000", 1), 7)],
)
def test_code_that_switches_its_own_bank_goes_on_in_the_new_one(cartridge, mapper, switch, bank):
    rom = cartridge(switch + "lda #$77 / sta 0", mapper=mapper, program=128)
    banks = [rom.data[start : start + 0x2000] for start in range(16, 16 + 0x20000, 0x2000)]
    marked = [each.replace(b"\xa9\x77", bytes([0xA9, n])) for n, each in enumerate(banks)]
    data = rom.data[:16] + b"".join(marked) + rom.data[16 + 0x20000 :]
    console = NativeConsole(Rom(rom.path, data), 1)
    press(console, 0, 0)
    assert console.ram[0, 0] == bank


@pytest.mark.parametrize("mapper", [0, 1, 4])
def test_work_ram_holds_data_and_code(run, mapper):
    routine = store("$7000", 0xA9) + store("$7001", 42) + store("$7002", 0x60)
    indexed = "ldx #$20 / sta $60f0,x / inc $6110 / lda $60f0,x / sta 1\n"
    pointed = store("$81", 0x7F) + "ldy #$ff / sta ($80),y / lda #0 / lda ($80),y / sta 2"
    console = run(routine + "jsr $7000 / sta 0\n" + indexed + pointed, mapper=mapper)
    assert console.ram[0, :3].tolist() == [42, 43, 0x7F]
    assert console.work_ram[0, [0x110, 0x1FFF]].tolist() == [43, 0x7F]
    assert console.read(0, 0x7000, 3) == b"\xa9\x2a\x60"


COLOURS = "".join(point_at(at) + store("DATA", BLACK, WHITE) for at in (0x3F00, 0x3F10))
NO_SCROLL = store("SCROLL", 0, 0)


def bytes_shown(console, x=0):
    """For each line, the eight pixels from x as the bits of a byte."""
    lit = (console.rgb()[0, :, x : x + 8] == palette.RGB[WHITE]).all(-1)
    return np.packbits(lit, axis=1)[:, 0].tolist()


@pytest.mark.parametrize(("patterns", "rows"), [(0, [*range(1, 9)]), (8, [0] * 8)])
def test_patterns_can_be_written_only_where_they_are_ram(run, patterns, rows):
    tile = point_at(0) + store("DATA", *range(1, 9))
    show = store("CONTROL", 0) + NO_SCROLL + store("MASK", 0x0A)
    console = run(COLOURS + tile + show, mapper=2, patterns=patterns)
    assert bytes_shown(console) == rows * 30


def test_a_tall_sprite_takes_its_half_of_the_patterns_from_its_tile(run):
    tiles = point_at(0x1020) + store("DATA", *range(1, 9), *[0] * 8, *range(9, 17))
    upright, flipped = store("OAM", 49, 3, 0, 16), store("OAM", 99, 3, 0x80, 16)
    show = store("CONTROL", 0x20) + store("MASK", 0x10)
    shown = bytes_shown(run(COLOURS + tiles + upright + flipped + show, patterns=0), 16)
    assert shown[49:67] == [0, *range(1, 17), 0]
    assert shown[99:117] == [0, *range(16, 0, -1), 0]


def split_at(latch, control=0x88, action="sta $8001"):
    """Each NMI shows bank 2 and sets the counter. Its IRQ is counted, and shows bank 6."""
    start = store("FRAMES", 0x40) + COLOURS + store("CONTROL", control) + NO_SCROLL
    arm = store("$c000", latch) + "sta $c001 / sta $e001\n"
    return (
        f"{start}{store('MASK', 0x0A)} cli\n---\n"
        f"nmi: {mmc3(0, 2)}{arm} lda #6 / rti\n irq: {action} / sta $e000 / inc 0 / rti"
    )


@pytest.mark.parametrize("latch", [1, 100, 238])
def test_an_irq_of_mapper_4_switches_patterns_in_mid_frame(run, latch):
    console = run(split_at(latch), frames=5, mapper=4)
    assert bytes_shown(console) == [2] * latch + [6] * (240 - latch)
    assert console.ram[0, 0] == 5


@pytest.mark.parametrize(("delay", "line"), [(12, 100), (40, 101)])
@pytest.mark.parametrize(("change", "after"), [("sta $8001", 6), ("lda #0 / sta MASK", 0)])
def test_a_change_within_a_line_shows_from_the_nearest_start(run, delay, line, change, after):
    console = run(split_at(100, action="nop / " * delay + change), frames=1, mapper=4)
    assert bytes_shown(console) == [2] * line + [after] * (240 - line)


def test_mapper_4_counts_no_lines_while_all_patterns_come_from_one_half(run):
    assert run(split_at(100, control=0x80), frames=5, mapper=4).ram[0, 0] == 0
