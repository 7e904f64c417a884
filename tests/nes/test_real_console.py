"""What a real NES has and nes-py lacks: IRQs, the sound chip's counters, and a larger state."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pytest

from mario import MarioError, _core
from mario.nes.console import press
from mario.nes.native import (
    FRAME_END,
    SAMPLE_FETCH,
    GamePak,
    NativeConsole,
    state_from_bytes,
    state_from_parts,
)
from mario.nes.parts import Parts
from mario.nes.rom import Rom, load_rom

NO_FRAME_IRQ = "lda #$40 / sta FRAMES\n"
COUNT_IRQS = "cli\n---\nirq: inc 0 / lda SOUND / sta 1 / lda #0 / sta SOUND / rti"


@pytest.mark.parametrize(("mask", "dots"), [(0, 89_342), (0x08, 89_341.5)])
def test_a_frame_is_as_long_as_the_picture_processors(cartridge, mask, dots):
    console = NativeConsole(cartridge(f"lda #{mask} / sta MASK"), 1)
    console.listen(0)
    press(console, 0, *[0] * 600)
    cycles, addresses, _ = console.heard(0).T
    assert cycles[addresses == FRAME_END].sum() == pytest.approx(600 * dots / 3, abs=4)


@pytest.mark.parametrize(("mode", "irqs"), [(0x00, 9), (0x40, 0), (0x80, 0)])
def test_the_frame_counter_interrupts_only_in_its_first_mode(run, mode, irqs):
    console = run(f"lda #{mode} / sta FRAMES\n" + COUNT_IRQS, frames=10)
    assert console.ram[0, :2].tolist() == [irqs, 0x40 if irqs else 0]


def test_an_irq_waits_for_the_instruction_after_cli(run):
    wait = "ldy #30 / wait: dex / bne wait / dey / bne wait\n"
    assert run(wait + "cli / inx / inx\n---\nirq: stx 0 / stay: jmp stay").ram[0, 0] == 1


def test_turning_the_nmi_on_in_vblank_raises_it(run):
    wait = "ldx #40 / wait: dex / bne wait\n"  # vblank begins 114 cycles after power-on
    source = wait + "lda #$80 / sta CONTROL / inx / inx\n---\nnmi: stx 0 / stay: jmp stay"
    assert run(source, frames=1).ram[0, 0] == 1


@pytest.mark.parametrize(("halt", "frames", "playing"), [(0, 5, 1), (0, 6, 0), (0x20, 6, 1)])
def test_a_length_counter_runs_out_unless_it_is_halted(run, halt, frames, playing):
    note = f"lda #1 / sta SOUND / lda #{halt} / sta $4000 / lda #0 / sta $4003\n"  # 10 half frames
    console = run(NO_FRAME_IRQ + note + "look: lda SOUND / sta 0 / jmp look", frames=frames)
    assert console.ram[0, 0] == playing


def test_a_sample_is_fetched_from_the_cartridge_and_ends_in_an_irq(run, cartridge):
    sample = "lda #$8f / sta $4010 / lda #1 / sta $4013 / lda #$10 / sta SOUND\n"
    source = NO_FRAME_IRQ + sample + COUNT_IRQS
    assert run(source).ram[0, :2].tolist() == [1, 0x80]

    console = NativeConsole(cartridge(source), 1)
    console.listen(0)
    press(console, 0, 0)
    cycles, _, values = (log := console.heard(0))[log[:, 1] == SAMPLE_FETCH].T
    assert bytes(values.tolist()) == console.read(0, 0xC000, 17)
    assert np.diff(cycles[1:]) == pytest.approx(8 * 54, abs=3)


@pytest.mark.parametrize(
    "poll",
    [
        "lda STATUS / bpl wait",
        "lda STATUS / and #$80 / beq wait",
        "lda $300 / beq wait",
        "lda $300 / cmp #1 / bcc wait",
        "cmp $300 / beq wait",
    ],
)
def test_a_loop_that_waits_ends_in_the_same_cycle_when_it_is_skipped(run, poll):
    nmi = 0 if "STATUS" in poll else 0x80
    count = "inc 0 / lda #0 / sta $300 / jmp wait\n---\nnmi: inc $300 / rti"
    console = run(f"lda #{nmi} / sta CONTROL / lda #0 / wait: {poll} / {count}", frames=60)
    assert 50 < console.ram[0, 0] <= 60  # a read just as vblank begins misses it


def test_an_opcode_that_halts_is_an_error_that_names_its_address(run):
    with pytest.raises(MarioError, match=r"made\.nes .* halts the processor at \$0300"):
        run("lda #2 / sta $300 / jmp $300")


# Each of these is two official instructions at once, on the byte at $10.
@pytest.mark.parametrize(
    ("opcode", "pair"),
    [
        (0x07, "0605"),
        (0x27, "2625"),
        (0x47, "4645"),
        (0x67, "6665"),
        (0xC7, "c6c5"),
        (0xE7, "e6e5"),
        (0xA7, "a5a6"),
    ],
)
def test_an_unofficial_opcode_does_what_its_two_halves_do(opcode, pair):
    def outcome(opcodes):
        # Flags from $12 and A from $11, the opcodes, and then A, X and the flags back there.
        code = bytes.fromhex("a512 48 a511 28") + b"".join(bytes([op, 0x10]) for op in opcodes)
        code += bytes.fromhex("08 8511 8613 68 8512 4c0082").ljust(0x200 - len(code), b"\xea")
        program = (code + bytes.fromhex("4c0082")).ljust(0x3FFC) + b"\x00\x80\x00\x82"
        console = NativeConsole(Rom(Path(), b"NES\x1a\x01" + bytes(11) + program), 200, 1)
        console.ram[:, 0x10:0x13] = np.random.default_rng(0).integers(256, size=(200, 3))
        console.run(np.zeros((200, 1), np.uint8), np.zeros(200, np.int32))
        return console.ram[:, 0x10:0x14]

    assert np.array_equal(outcome([opcode]), outcome(bytes.fromhex(pair)))
    assert not np.array_equal(outcome([opcode]), outcome([]))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"mapper": 5}, "mapper 5, and only mappers 0, 1, 2, 3, 4 and 7"),
        ({"mapper": 4, "header": b"\x08\x01"}, "mapper 260"),
        ({"program": 64}, "from 8 KB to 32 KB of program"),
        ({"mapper": 4, "header": b"\x08\x00\x0f"}, "to 1024 KB of program"),
        ({"mapper": 4, "header": b"\x08\x00\x10"}, "up to 256 KB of patterns"),
        ({"mapper": 1, "header": b"\x08\x00\x00\x90"}, "needs 32 KB of work RAM"),
        ({"flags": 0x04}, "cut short: 40976 bytes of 41488"),
    ],
)
def test_a_header_that_asks_too_much_is_refused(cartridge, layout, message):
    with pytest.raises(ValueError, match=message):
        _core.Program(cartridge("", **layout).data)


def test_a_trainer_begins_in_work_ram(cartridge):
    data, trainer = cartridge("", flags=0x04).data, bytes(range(256)) * 2
    console = NativeConsole(Rom(Path(), data[:16] + trainer + data[16:]), 1)
    assert console.read(0, 0x7000, 512) == trainer
    assert console.read(0, 0xA000, 1) == b"\x01"


BUSY = "again: inc $6000 / lda $6000 / sta $8000 / sta DATA / lda $8000 / adc 0 / sta 0 / jmp again"


def test_a_stored_state_plays_on_with_its_banks_and_its_ram(cartridge):
    rom = cartridge(BUSY, mapper=2, program=128, patterns=0, flags=0x08)
    console = NativeConsole(rom, 2)
    press(console, 0, 0, 0, 0)
    console.load(1, state_from_bytes(bytes(console.save(0)), GamePak(rom)))
    for machine in 0, 1:
        press(console, machine, 0, 0)
    assert bytes(console.save(0)) == bytes(console.save(1))


def test_a_state_of_another_kind_of_cartridge_is_refused(run, cartridge):
    large = run("lda #7 / sta $8000", mapper=2, program=128).save(0)
    small = cartridge("", mapper=2)
    with pytest.raises(ValueError, match="bank that the cartridge lacks"):
        state_from_bytes(bytes(large), GamePak(small))
    for rom in small, load_rom():
        with pytest.raises(ValueError, match="another kind of cartridge"):
            NativeConsole(rom, 1).load(0, large)


def test_a_state_from_parts_has_their_registers_banks_and_memory(cartridge):
    rom = cartridge("stx 0 / lda DATA / sta 1 / lda DATA / sta 2", mapper=4, program=128)
    parts = Parts(
        pc=0xF000,
        x=5,
        read_buffer=6,
        address=0x2001,
        nametables=bytes([0, 7]) * 1024,
        work_ram=b"\x08" * 0x2000,
        writes=[(0x8000, 6), (0x8001, 9)],
    )
    console = NativeConsole(rom, 1)
    console.load(0, state_from_parts(GamePak(rom), parts))
    press(console, 0, 0)
    assert console.gather(np.array([0, 1, 2, 0x6000, 0x8000], np.uint16)).tolist() == [
        [5, 6, 7, 8, 9]
    ]
    for change, message in [
        ({"ram": b"x"}, "RAM has 1 bytes"),
        ({"a": 256}, "a is out of range"),
        ({"writes": [(0x2000, 0)]}, "neither the mapper"),
    ]:
        with pytest.raises(ValueError, match=message):
            state_from_parts(GamePak(rom), dataclasses.replace(parts, **change))


def test_a_watch_may_be_on_work_ram(cartridge):
    console = NativeConsole(cartridge("lda #$80 / sta CONTROL\n---\nnmi: inc $7000 / rti"), 1)
    console.watch({0x7000: [4]})
    played = np.zeros(1, np.int32)
    assert console.run(np.zeros((1, 9), np.uint8), played) == [0]
    assert played[0] == 4


def test_threads_that_translate_banks_at_once_change_nothing(cartridge):
    source = "again: inc 1 / lda 1 / sta $8000 / jsr $8001 / adc 0 / sta 0 / jmp again"
    rom, states = cartridge(source, mapper=2, program=256), []
    for threads in 4, 1:
        console = NativeConsole(rom, 8, threads)
        console.ram[:, 1] = range(8)
        console.run(np.zeros((8, 2), np.uint8), np.zeros(8, np.int32))
        states.append([bytes(console.save(machine)) for machine in range(8)])
    assert states[0] == states[1]


@pytest.mark.parametrize("short_cuts", [True, False])
@pytest.mark.parametrize(
    "files",
    [
        "instr_test-v5/official_only.nes",
        "instr_test-v5/all_instrs.nes",
        "instr_timing/instr_timing.nes",
        "instr_misc/rom_singles/*.nes",
        "apu_test/apu_test.nes",
        "mmc3_test_2/rom_singles/[1-5]*.nes",
        "ppu_vbl_nmi/rom_singles/*.nes",
        "cpu_interrupts_v2/rom_singles/1-*.nes",
        "oam_read/oam_read.nes",
    ],
)
def test_blarggs_test_roms_pass(files, short_cuts):
    """Each signs work RAM, and then keeps a status before that and its report after."""
    if "NES_TEST_ROMS" not in os.environ:
        pytest.skip("set NES_TEST_ROMS to a copy of christopherpow/nes-test-roms")
    paths = sorted(Path(os.environ["NES_TEST_ROMS"]).glob(files))
    assert paths
    for path in paths:
        console = NativeConsole(Rom(path, path.read_bytes()), 1, 1, short_cuts, short_cuts)
        press(console, 0, *[0] * 30)
        console.watch({0x6000: range(0x80)})
        console.run(np.zeros((1, 5000), np.uint8), np.zeros(1, np.int32))
        report = console.read(0, 0x6004, 500).split(b"\0")[0]
        assert console.read(0, 0x6000, 4) == b"\x00\xde\xb0\x61", (path.name, report)
