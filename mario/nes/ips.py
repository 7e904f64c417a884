"""IPS patches, the usual form of a ROM hack: a list of bytes to write over a ROM's file."""

import io

MAGIC, END = b"PATCH", b"EOF"


def patched(rom: bytes, patch: bytes, largest: int) -> bytes:
    """The ROM's file with the patch applied. A ValueError says what is wrong with the patch."""
    stream, result = io.BytesIO(patch), bytearray(rom)

    def take(count: int) -> bytes:
        if len(data := stream.read(count)) < count:
            raise ValueError("it is cut short")
        return data

    if stream.read(len(MAGIC)) != MAGIC:
        raise ValueError("it is not an IPS patch")
    while (place := take(3)) != END:
        offset, size = int.from_bytes(place), int.from_bytes(take(2))
        data = take(size) if size else int.from_bytes(take(2)) * take(1)  # a run of one byte
        if offset + len(data) > largest:
            raise ValueError(f"it makes a ROM of more than {largest >> 20} MB")
        result += bytes(max(offset - len(result), 0))
        result[offset : offset + len(data)] = data
    length = stream.read()  # a later addition to the format: the size to cut the ROM to
    return bytes(result[: int.from_bytes(length)] if len(length) == 3 else result)
