"""FCEUmm's save states, which Stable Retro's games start from.

After a header of 16 bytes come sections: a byte for the kind, a length, and chunks. A chunk is a
tag of four letters, a length, and that many bytes. Numbers are little-endian. It may be gzipped.
"""

import struct
import zlib
from collections.abc import Iterator

from mario import _core
from mario.nes.native import GamePak, state_from_parts
from mario.nes.parts import Parts
from mario.nes.rom import Rom

MAGIC, HEADER, GZIP_MAGIC = b"FCS", 16, b"\x1f\x8b"
LARGEST = 1 << 20  # bytes, once unpacked
SECTION, CHUNK = struct.Struct("<1sI"), struct.Struct("<4sI")
TICKS_PER_CYCLE = 48  # of the count by which the processor has run past the frame's end

Writes = list[tuple[int, int]]


class Chunks(dict[str, bytes]):
    def sized(self, tag: str, size: int) -> bytes:
        if tag not in self:
            raise ValueError(f"it has no {tag} chunk, so it is damaged or of another cartridge")
        if len(self[tag]) != size:
            raise ValueError(f"its {tag} chunk has {len(self[tag])} bytes, not {size}")
        return self[tag]

    def number(self, tag: str, size: int = 1) -> int:
        """Those of four bytes have a sign."""
        return int.from_bytes(self.sized(tag, size), "little", signed=size == 4)


def read_state(data: bytes, rom: Rom) -> _core.State:
    """A machine at the end of a frame, with no picture yet. A ValueError says what is wrong."""
    chunks = chunks_of(data)
    control, mask, status, sprite_address = chunks.sized("PPUR", 4)
    mapper_writes = MAPPERS[rom.mapper](chunks)
    reloading = rom.mapper != 4 or chunks.number("IRQR")
    parts = Parts(
        ram=chunks.sized("RAM", 0x800),
        work_ram=chunks.get("WRAM", b"")[:0x2000],
        pattern_ram=chunks.get("CHRR", b""),
        nametables=chunks.sized("NTAR", 0x800) + chunks.get("EXNR", b""),
        palette=chunks.sized("PRAM", 32),
        sprites=chunks.sized("SPRA", 256),
        pc=chunks.number("PC", 2),
        a=chunks.number("A"),
        x=chunks.number("X"),
        y=chunks.number("Y"),
        sp=chunks.number("S"),
        flags=chunks.number("P"),
        overshoot=max(-chunks.number("ICou", 4) // TICKS_PER_CYCLE, 0),
        control=control,
        mask=mask,
        status=status,
        sprite_address=sprite_address,
        address=chunks.number("RADD", 2) & 0x7FFF,
        next_address=chunks.number("TADD", 2) & 0x7FFF,
        fine_x=chunks.number("XOFF") & 7,
        second_write=chunks.number("VTGL") & 1,
        read_buffer=chunks.number("VBUF"),
        odd_frame=chunks.number("KOOK") & 1,
        writes=mapper_writes + _sound(chunks),
        irq_counter=0 if reloading else chunks.number("IRQC"),
        lengths=[chunks.number(f"LEN{channel}", 4) & 0xFF for channel in range(4)],
        sample_bytes=chunks.number("5SIZ", 4) & 0xFFF,
    )
    return state_from_parts(GamePak(rom), parts)


def chunks_of(data: bytes) -> Chunks:
    if data.startswith(GZIP_MAGIC):
        stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
        try:
            data = stream.decompress(data, LARGEST)
        except zlib.error as error:
            raise ValueError(f"it is damaged ({error})") from None
        if not stream.eof:
            raise ValueError("it is cut short, or too long")
    if not data.startswith(MAGIC) or data.startswith(MAGIC + b"X"):  # which FCEUX writes
        raise ValueError("it is not a state from mario play, or from Stable Retro's NES core")
    sections = _pieces(data[HEADER:], SECTION)
    return Chunks(chunk for _, section in sections for chunk in _pieces(section, CHUNK))


def _pieces(data: bytes, head: struct.Struct) -> Iterator[tuple[str, bytes]]:
    """Each one's name and contents."""
    end = 0
    while end < len(data):
        start = end + head.size
        name, size = head.unpack_from(data[end:start].ljust(head.size))
        if (end := start + size) > len(data):
            raise ValueError("it is cut short")
        yield name.rstrip(b"\0").decode("latin-1"), data[start:end]


def _sound(chunks: Chunks) -> Writes:
    sample = [(0x4010, "5FMT"), (0x4011, "RWDA"), (0x4012, "5ADL"), (0x4013, "5SZL")]
    return [
        *enumerate(chunks.sized("PSG", 16), 0x4000),
        *((address, chunks.number(tag)) for address, tag in sample),
        (0x4015, chunks.number("ENCH") & 0x0F),
        (0x4017, chunks.number("IQFM") << 6 & 0xC0),
    ]


def _latch(chunks: Chunks) -> Writes:
    return [(0x8000, chunks.number("LATC"))]


def _mmc1(chunks: Chunks) -> Writes:
    """Its four registers take a bit at a time. Last come the bits that it was given so far."""

    def shifted(address: int, value: int, bits: int) -> Writes:
        return [(address, value >> bit & 1) for bit in range(bits)]

    writes = []
    for register, value in enumerate(chunks.sized("DREG", 4)):
        writes += shifted(0x8000 + 0x2000 * register, value, 5)
    return writes + shifted(0x8000, chunks.number("BFFR"), min(chunks.number("BFRS"), 4))


def _mmc3(chunks: Chunks) -> Writes:
    writes = []
    for register, bank in enumerate(chunks.sized("REGS", 8)):
        writes += [(0x8000, register), (0x8001, bank)]
    return [
        *writes,
        (0x8000, chunks.number("CMD")),
        (0xA000, chunks.number("A000")),
        (0xC000, chunks.number("IRQL")),
        (0xE001 if chunks.number("IRQA") else 0xE000, 0),
    ]


MAPPERS = {0: lambda chunks: Writes(), 1: _mmc1, 2: _latch, 3: _latch, 4: _mmc3, 7: _latch}
