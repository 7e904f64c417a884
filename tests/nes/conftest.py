from pathlib import Path

import numpy as np
import pytest

from mario.nes.assembler import assemble
from mario.nes.console import press
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom

CODE = 0xF000
NAMES = {
    **{"CONTROL": 0x2000, "MASK": 0x2001, "STATUS": 0x2002, "OAM_ADDRESS": 0x2003, "OAM": 0x2004},
    **{"SCROLL": 0x2005, "ADDRESS": 0x2006, "DATA": 0x2007, "SOUND": 0x4015, "FRAMES": 0x4017},
}


def cartridge_of(source, mapper=0, program=32, patterns=8, flags=0, header=b""):
    """A ROM whose banks tell their numbers. Sizes are in KB, and `header` is from its byte 7 on.

    Each 8 KB of program begins with its number, then a routine that loads it, and ends with the
    same code, so that any switch is safe. Each 1 KB of patterns has its number in every low plane.
    In the code, ` / ` ends a line. It stops at `---`, after which `nmi` and `irq` label handlers.
    """
    main, _, handlers = source.partition("---")
    lines = f"{main}\n done: jmp done\n {handlers}\n ignore: rti".replace(" / ", "\n")
    code, names = assemble(lines, CODE, NAMES)
    vectors = names.get("nmi", names["ignore"]), CODE, names.get("irq", names["ignore"])
    tail = code.ljust(0xFFA, b"\xea") + np.array(vectors, "<u2").tobytes()
    banks = [bytes([n, 0xA9, n, 0x60]).ljust(0x1000, b"\xff") + tail for n in range(program // 8)]
    banks += [(bytes([n]) * 8 + bytes(8)) * 64 for n in range(patterns)]
    start = b"NES\x1a" + bytes([program // 16, patterns // 8, mapper << 4 | flags])
    return Rom(Path("made.nes"), (start + header).ljust(16, b"\0") + b"".join(banks))


@pytest.fixture
def cartridge():
    return cartridge_of


@pytest.fixture
def run():
    """Runs a program with the short cuts and without, which must agree, and gives the console."""

    def both_ways(source, frames=3, **layout):
        rom = cartridge_of(source, **layout)
        fast, plain = (NativeConsole(rom, 1, 1, each, each) for each in (True, False))
        for console in fast, plain:
            press(console, 0, *[0] * frames)
        assert bytes(fast.save(0)) == bytes(plain.save(0))
        return fast

    return both_ways
