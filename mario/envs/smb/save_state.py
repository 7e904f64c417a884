"""Save states: a moment of play, and its stored form. docs/formats.md describes that."""

import zlib
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from mario.base.errors import MarioError
from mario.envs.chance import Draws
from mario.envs.course import End
from mario.envs.progress import Ground, Number
from mario.levels.patch import game_pak
from mario.nes.console import EXPANSION
from mario.nes.native import GamePak, state_from_bytes
from mario.nes.rom import Rom

MAGIC, VERSION = b"mario-state\n", 3
GZIP = 16 + zlib.MAX_WBITS  # zlib's name for that container, which has a CRC-32
LARGEST = 1 << 20  # bytes, once unpacked

Byte = Annotated[int, Meta(ge=0, le=255)]
LevelMemory = Annotated[bytes, Meta(min_length=len(EXPANSION), max_length=len(EXPANSION))]


class Episode(Struct, frozen=True, tag="Mario-v0"):
    """What `Mario-v0` remembers beside the machine."""

    held: Byte
    level: tuple[Number, Number]
    stages_cleared: Number
    lives_lost: Number
    end: End | None
    ground: Ground


class DropInEpisode(Struct, frozen=True, tag="drop-in"):
    """What the drop-in does: the x and the clock that it last paid for."""

    x: Number
    clock: Number
    over: bool


class NesEpisode(Struct, frozen=True, tag="Nes-v0"):
    """What `Nes-v0` does. Its machine runs on a real NES's timing, and is of another form."""

    held: Byte
    frames: Number
    end: End | None
    ground: Ground


class SaveState(Struct, frozen=True):
    """From an environment's `clone_state`, for `restore_state`. Its fields are internal."""

    rom: str  # its SHA-1
    machine: bytes
    episode: Episode | DropInEpisode | NesEpisode
    draws: Draws | None = None
    level: LevelMemory | None = None  # unless it is of one of the ROM's own stages

    def to_bytes(self) -> bytes:
        return MAGIC + bytes([VERSION]) + zlib.compress(msgspec.msgpack.encode(self), wbits=GZIP)

    @classmethod
    def from_bytes(cls, data: bytes) -> "SaveState":
        """It runs no code, and refuses bytes that are damaged or of something else."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise MarioError(f"from_bytes takes bytes, not {type(data).__name__}.")
        try:
            state = msgspec.msgpack.decode(_unpacked(bytes(data)), type=cls)
            if not isinstance(state.episode, NesEpisode):  # which is checked against its cartridge
                state_from_bytes(state.machine)
        except (zlib.error, msgspec.DecodeError, RecursionError) as error:
            raise MarioError(f"This save state can't be read: it is damaged ({error}).") from None
        except ValueError as error:
            raise MarioError(f"This save state can't be read: {error}.") from None
        return state

    def __repr__(self) -> str:
        return f"<SaveState {zlib.crc32(self.machine):08x}>"


def machine_of(state: Any, rom: Rom) -> Any:
    """What to load into a Console, with this ROM or a level of it."""
    if not isinstance(state, SaveState):
        raise MarioError(
            f"restore_state takes a SaveState, not {type(state).__name__}. Get one from "
            "clone_state, or from mario.SaveState.from_bytes."
        )
    if state.rom != rom.sha1:
        raise MarioError(
            f"This save state is of another game or ROM than {rom.path.name}. Restore it in an "
            "environment like the one that it came from."
        )
    if isinstance(state.episode, NesEpisode) == rom.nes_py_timing:
        raise MarioError("Nes-v0 and Mario-v0 keep time differently, and can't share save states.")
    pak = game_pak(rom, state.level) if state.level and rom.nes_py_timing else GamePak(rom)
    try:
        return state_from_bytes(state.machine, pak)
    except ValueError as error:
        raise MarioError(f"This save state can't be read: {error}.") from None


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(MAGIC) or data == MAGIC:
        raise ValueError("it does not begin as those from to_bytes do")
    if (version := data[len(MAGIC)]) not in range(1, VERSION + 1):
        raise ValueError(f"it is of version {version}, and this release reads up to {VERSION}")
    stream = zlib.decompressobj(GZIP)
    unpacked = stream.decompress(data[len(MAGIC) + 1 :], LARGEST)
    if not stream.eof or stream.unused_data:
        raise ValueError("it is cut short, or too long")
    return unpacked
