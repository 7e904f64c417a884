"""Named arrays on the wire: safetensors inside one zstd frame, or a JSON object of nested lists."""

import msgspec
import numpy as np
import safetensors.numpy
import zstandard

Arrays = dict[str, np.ndarray]

TENSORS, JSON = "application/x-safetensors+zstd", "application/json"
LARGEST_BODY = 64 << 20  # bytes, as sent and again after decompression
FINISHED = 410  # the status, once training has
LOOKOUT_SECONDS = 1  # between a worker's questions whether it has


class Refusal(Exception):
    """A request that can't be met, and the HTTP status that says so."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def too_large() -> Refusal:
    return Refusal(413, f"A body may hold {LARGEST_BODY >> 20} MB, after decompression too.")


def encode(arrays: Arrays, media_type: str = TENSORS) -> bytes:
    if media_type == JSON:
        return msgspec.json.encode({name: array.tolist() for name, array in arrays.items()})
    whole = {name: np.array(array, order="C") for name, array in arrays.items()}
    return zstandard.compress(safetensors.numpy.save(whole), 1)


def decode(body: bytes, media_type: str = TENSORS, largest: int = LARGEST_BODY) -> Arrays:
    if media_type == JSON:
        return _from_json(body)
    if media_type != TENSORS:
        raise Refusal(415, f"The Content-Type must be {TENSORS} or {JSON}.")
    try:
        data = zstandard.ZstdDecompressor().stream_reader(body).read(largest + 1)
    except zstandard.ZstdError as error:
        raise Refusal(400, f"The body is not a zstd frame: {error}.") from None
    if len(data) > largest:
        raise too_large()
    try:
        return safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:  # KeyError: a type
        raise Refusal(400, f"The body is not safetensors that NumPy can read: {error}.") from None


def _from_json(body: bytes) -> Arrays:
    try:
        parts = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Refusal(400, f"The body is not a JSON object of finite numbers: {error}.") from None
    return {name: _array(name, bytes(text)) for name, text in parts.items()}


def _array(name: str, text: bytes) -> np.ndarray:
    try:
        # NumPy would give every element the room of the longest string.
        if b'"' not in text:
            return np.array(msgspec.json.decode(text))
    except (msgspec.DecodeError, RecursionError, ValueError):
        pass
    raise Refusal(422, f"{name[:40]!r} must be finite numbers, in lists of equal lengths.")
