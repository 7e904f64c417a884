import multiprocessing
import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from mario import _core
from mario.envs.smb import views
from mario.envs.smb.game import Game
from mario.envs.smb.targets import STAGES, Target
from mario.nes.native import NativeConsole
from mario.nes.rom import load_rom

OFFICIAL_LINES = 5003
OPCODES = Path(__file__).parents[2] / "native" / "nes" / "opcodes.def"


def started(stage, size=1, **arguments):
    console = NativeConsole(load_rom(), size, **arguments)
    Game(console, load_rom(), Target.parse(stage))
    console.watch({})
    return console


def random_buttons(seed, size, frames):
    """Mostly rightward, each held for a few frames; never START or SELECT."""
    choices = np.array([0x80, 0x82, 0x83, 0x83, 0x81, 0x40, 0x20, 0], np.uint8)
    return np.random.default_rng(seed).choice(choices, (size, frames // 10)).repeat(10, 1)


def play(console, buttons):
    return console.run(buttons, np.zeros(len(buttons), np.int32))


@pytest.mark.parametrize("stride", [1, 11, 200])
def test_the_official_opcodes_match_the_nestest_log_cycle_for_cycle(stride):
    """One instruction at a time tests the interpreter; longer strides, the translation."""
    if "NES_TEST_ROMS" not in os.environ:
        pytest.skip("set NES_TEST_ROMS to a copy of christopherpow/nes-test-roms")
    folder = Path(os.environ["NES_TEST_ROMS"]) / "other"
    pattern = r"^(\w{4}) .* A:(\w\w) X:(\w\w) Y:(\w\w) P:(\w\w) SP:(\w\w) .*CYC:(\d+)"
    rows = re.findall(pattern, (folder / "nestest.log").read_text(), re.MULTILINE)
    # One line more shows the result of the last official opcode.
    expected = [[*(int(n, 16) for n in row[:6]), int(row[6])] for row in rows[: OFFICIAL_LINES + 1]]
    stops = expected[:1]
    for row in expected:
        if row[6] >= stops[-1][6] + stride:
            stops.append(row)
    program = _core.Program((folder / "nestest.nes").read_bytes())
    assert program.trace(0xC000, 7, stride, len(stops)) == stops


@pytest.mark.parametrize("without", ["skip_idle", "translate"])
@pytest.mark.parametrize("stage", STAGES)
def test_a_short_cut_changes_no_byte_of_the_state(stage, without):
    fast, plain = started(stage), started(stage, **{without: False})
    for buttons in np.split(random_buttons(STAGES.index(stage), 1, 600), 100, axis=1):
        play(fast, buttons)
        play(plain, buttons)
        assert bytes(fast.save(0)) == bytes(plain.save(0))


@pytest.mark.parametrize("seed", range(20))
def test_translation_agrees_with_the_interpreter_on_random_programs(seed):
    generator = np.random.default_rng(seed)
    official = [int(code, 16) for code in re.findall(r"OP\((0x\w+)", OPCODES.read_text())]
    program = generator.choice(official, 0x8000).astype(np.uint8)  # valid wherever a jump lands
    program[-6:] = 0x81, 0x91, 0x81, 0xA1, 0x81, 0xB1
    rom = _core.Program(b"NES\x1a\x02\x01" + bytes(10) + program.tobytes() + bytes(0x2000), True)
    assert rom.translated == (platform.machine().lower() in ("x86_64", "amd64", "aarch64", "arm64"))
    memory = generator.choice(official, (50, 2048))
    states = []
    for translate in (True, False):
        batch = _core.Batch(rom, 50, 1, skip_idle=True, translate=translate)
        batch.ram[:] = memory
        with suppress(RuntimeError):  # some will jump into data, and jam
            batch.run(np.zeros((50, 2), np.uint8), np.zeros(50, np.int32), np.zeros(50, bool))
        assert not np.array_equal(batch.ram, memory)
        states.append([bytes(batch.save(i)) for i in range(50)])
    assert states[0] == states[1]


@pytest.mark.parametrize("translate", [True, False])
def test_an_instruction_at_the_last_address_takes_its_operand_from_the_first(translate):
    program = bytes(0x7FFC) + b"\xfe\xff\xea\xa9"  # it starts at a NOP and an LDA #
    rom = _core.Program(b"NES\x1a\x02\x01" + bytes(10) + program + bytes(0x2000), True)
    batch = _core.Batch(rom, 1, 1, skip_idle=True, translate=translate)
    batch.ram[0, :6] = 42, 0x85, 0x10, 0x4C, 3, 0  # the operand, STA $10, and a jump to itself
    batch.run(np.zeros((1, 1), np.uint8), np.zeros(1, np.int32), np.zeros(1, bool))
    assert batch.ram[0, 0x10] == 42


@pytest.mark.parametrize("seed", range(10))
def test_translation_agrees_with_the_interpreter_on_the_devices(seed):
    """Loads and stores of the PPU, the sound, the DMA and the pads, some of them across a page."""
    generator = np.random.default_rng(seed)
    accesses = [0xAD, 0xAE, 0xAC, 0xBD, 0xBC, 0xB9, 0x8D, 0x8E, 0x8C, 0x9D, 0x2C, 0xEE]
    addresses = [*range(0x2000, 0x2008), 0x3FF9, 0x4005, 0x4014, 0x4015, 0x4016, 0x7F85]
    program = b""
    while len(program) < 0x7F00:
        address, (value, place) = int(generator.choice(addresses)), generator.bytes(2)
        program += bytes([generator.choice([0xA9, 0xA2, 0xA0]), value, generator.choice(accesses)])
        program += address.to_bytes(2, "little")
        program += bytes([generator.choice([0x85, 0x86, 0x84, 0xD0]), place % 2 * 7])
    program = (program + b"\xea" * 7 + b"\x4c\x00\x80").ljust(0x7FFA) + b"\x00\x80" * 3
    rom = _core.Program(b"NES\x1a\x02\x01" + bytes(10) + program + bytes(0x2000), True)
    batches = [_core.Batch(rom, 1, 1, skip_idle=True, translate=each) for each in (True, False)]
    for buttons in generator.integers(256, size=(100, 1, 1), dtype=np.uint8):
        for batch in batches:
            batch.run(buttons, np.zeros(1, np.int32), np.zeros(1, bool))
        assert bytes(batches[0].save(0)) == bytes(batches[1].save(0))


def test_skipping_idle_loops_changes_nothing_wherever_the_frame_ends():
    """In 60,000 frames, the end of the frame drifts once through the whole of the PPU's."""
    fast, plain = started("1-1"), started("1-1", skip_idle=False)
    for buttons in np.split(random_buttons(0, 1, 60_000), 600, axis=1):
        buttons[0, 0] = 0x08 * (fast.ram[0, 0x770] == 0)  # START, on the title screen
        play(fast, buttons)
        play(plain, buttons)
        assert bytes(fast.save(0)) == bytes(plain.save(0))


def test_save_play_load_play_gives_the_same_bytes_on_any_machine():
    console = started("1-2", size=2)
    play(console, random_buttons(0, 2, 100))
    state, picture = console.save(0), console.rgb()[0]
    buttons = random_buttons(1, 1, 300).repeat(2, 0)
    play(console, buttons)
    first = bytes(console.save(0))
    assert first not in (bytes(state), bytes(console.save(1)))

    console.load(0, state)
    console.load(1, state)
    assert np.array_equal(console.rgb()[1], picture)
    play(console, buttons)
    assert bytes(console.save(0)) == bytes(console.save(1)) == first


def test_threads_change_nothing():
    one, many = started("2-2", size=7, threads=1), started("2-2", size=7, threads=4)
    for buttons in np.split(random_buttons(2, 7, 400), 200, axis=1):
        play(one, buttons)
        play(many, buttons)
        assert np.array_equal(one.small(views.KEYED, 52), many.small(views.KEYED, 52))
    assert all(bytes(one.save(i)) == bytes(many.save(i)) for i in range(7))


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it counts threads in /proc")
@pytest.mark.skipif(platform.system() == "Windows", reason="it has no fork")
def test_a_forked_process_gets_threads_of_its_own():
    console, buttons = started("1-1", size=4, threads=2), random_buttons(3, 4, 100)

    def in_the_child():
        play(console, buttons)
        theirs.send((console.ram.tobytes(), len(list(Path("/proc/self/task").iterdir()))))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    context.Process(target=in_the_child, daemon=True).start()
    play(console, buttons)
    assert ours.poll(60)
    assert ours.recv() == (console.ram.tobytes(), 2)


def test_a_watch_stops_only_the_machine_that_meets_it():
    console = started("1-1", size=2)
    console.watch({0x86: range(60, 256)})
    played = np.zeros(2, np.int32)
    assert list(console.run(np.array([[0] * 99, [0x80] * 99], np.uint8), played)) == [1]
    assert played[0] == 99 > played[1]
    assert 60 <= console.ram[1, 0x86] <= 62


def test_arrays_of_the_wrong_size_are_refused():
    console = started("1-1", size=2)
    with pytest.raises(ValueError, match="one row"):
        play(console, np.zeros((3, 4), np.uint8))
    with pytest.raises(ValueError, match="rows"):
        console.small(views.KEYED, 61)
    with pytest.raises(ValueError, match="RAM"):
        console.watch({0x800: [0]})
    with pytest.raises(IndexError):
        console.save(2)
