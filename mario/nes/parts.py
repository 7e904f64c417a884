"""A machine's state by its parts, as another emulator's save state tells them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Parts:
    """A real NES as its picture ends, a line before vblank. A memory that is left out is zeros."""

    ram: bytes = b""  # 2 KB
    work_ram: bytes = b""  # 8 KB
    pattern_ram: bytes = b""  # 8 KB, for a cartridge that has it
    nametables: bytes = b""  # 2 KB, or 4 KB with four screens
    palette: bytes = b""  # 32 bytes
    sprites: bytes = b""  # 256 bytes

    # The CPU.
    pc: int
    a: int = 0
    x: int = 0
    y: int = 0
    sp: int = 0xFD
    flags: int = 0x24
    overshoot: int = 0  # cycles by which its last instruction ran past the end of the frame

    # The PPU.
    control: int = 0  # $2000
    mask: int = 0  # $2001
    status: int = 0  # $2002
    sprite_address: int = 0  # $2003
    address: int = 0  # often called v
    next_address: int = 0  # often called t
    fine_x: int = 0
    second_write: int = 0  # 1 between the two writes to $2005 or $2006
    read_buffer: int = 0
    odd_frame: int = 0

    # Addresses and values, written in this order to the mapper ($8000 on) and the sound chip
    # ($4000 to $4017). They set the banks, the mirroring and the rest of those chips' registers.
    writes: Sequence[tuple[int, int]] = ()
    # The counters that no write can set.
    irq_counter: int = 0  # the MMC3's, or 0 if it is about to reload
    lengths: Sequence[int] = (0, 0, 0, 0)  # of the two pulses, the triangle and the noise
    sample_bytes: int = 0  # that the DMC has yet to fetch
