"""A replay as a file: one Zstandard stream, of a line of JSON and then each array's bytes.

It is not part of the checkpoint, which is saved every few seconds, and shared.
"""

from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import zstandard

from mario.algorithms.replay import Replay
from mario.base.errors import MarioError
from mario.base.files import replacing

FORMAT, VERSION = "mario-replay", 1
LONGEST_HEADER = 2**20  # bytes
LEVEL = 1  # frames are so alike that the quickest level shrinks them many times over


class Header(msgspec.Struct):
    format: str
    version: int
    conditions: dict[str, Any] = {}  # what was played, and for what reward
    arrays: dict[str, tuple[str, list[int]]] = {}  # each one's type, and its shape when full
    written: list[Annotated[int, msgspec.Meta(ge=0)]] = []  # rows of each tape


def write(replay: Replay, conditions: dict[str, Any], path: Path) -> None:
    compressor = zstandard.ZstdCompressor(LEVEL, write_checksum=True)
    with replacing(path) as temporary, zstandard.open(temporary, "wb", compressor) as stream:
        stream.write(msgspec.json.encode(_header(replay, conditions)) + b"\n")
        for array in replay.arrays.values():
            stream.write(_bytes_of(array[: replay.used]))


def read_into(replay: Replay, conditions: dict[str, Any], path: Path) -> bool:
    """Fill an empty replay. False, with nothing read, if the file has other conditions or sizes."""
    try:
        with zstandard.open(path, "rb") as stream:
            return _read_into(replay, conditions, BufferedReader(stream))
    except (OSError, ValueError, OverflowError, zstandard.ZstdError) as error:
        raise MarioError(
            f"{path} can't be read ({error}). Delete it to carry on with an empty replay."
        ) from None


def _read_into(replay: Replay, conditions: dict[str, Any], stream: BufferedReader) -> bool:
    stored = msgspec.json.decode(stream.readline(LONGEST_HEADER), type=Header)
    if (stored.format, stored.version) != (FORMAT, VERSION):
        raise ValueError(f"it is {stored.format} {stored.version}, and not {FORMAT} {VERSION}")
    ours = msgspec.json.decode(msgspec.json.encode(_header(replay, conditions)), type=Header)
    alike = (stored.conditions, stored.arrays) == (ours.conditions, ours.arrays)
    if not alike or len(stored.written) != len(ours.written):
        return False
    replay.written[:] = stored.written
    for name in stored.arrays:
        room = _bytes_of(replay.arrays[name][: replay.used])
        if stream.readinto(room) != len(room):
            raise ValueError("it is cut short")
    if stream.read(1):  # which reaches the checksum
        raise ValueError("it is longer than its header says")
    return True


def _header(replay: Replay, conditions: dict[str, Any]) -> Header:
    arrays = {name: (array.dtype.str, list(array.shape)) for name, array in replay.arrays.items()}
    return Header(FORMAT, VERSION, conditions, arrays, replay.written.tolist())


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
