"""A run's figures on disk: JSON lines, mirrored as TensorBoard events."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from mario.base.files import replacing, writing

VERSION = 1

Row = dict[str, Any]
T = TypeVar("T")


def decode_rows(lines: Iterable[bytes], kind: type[T]) -> Iterator[T]:
    """The lines that are rows of that type. A crash can leave one that is not."""
    decode = msgspec.json.Decoder(kind).decode
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError):
            yield decode(line)


def read_rows(path: Path) -> Iterator[Row]:
    with path.open("rb") as lines:
        yield from (row for row in decode_rows(lines, Row) if isinstance(row.get("step"), int))


def row_of(kind: str, step: int, figures: Row) -> Row:
    return {"version": VERSION, "kind": kind, "step": step} | figures


def section_of(row: Row) -> str:
    """What comes before the slash in the names of a row's figures, as in `update/entropy`."""
    return "_".join(str(row[key]) for key in ("kind", "protocol", "group") if key in row)


def figures_of(row: Row) -> dict[str, float]:
    """A row's numbers, by their full names."""
    section, numbers = section_of(row), row.keys() - {"version", "step"}
    return {
        f"{section}/{name}": value
        for name, value in row.items()
        if name in numbers and isinstance(value, int | float)
    }


class MetricsLog:
    def __init__(self, path: Path, tensorboard_folder: Path, start_step: int) -> None:
        """Rows from after `start_step` are dropped: that training was lost, and is done again."""
        self._path, self._folder = path, tensorboard_folder
        path.touch()
        with replacing(path) as temporary, temporary.open("w") as kept:
            kept.writelines(
                json.dumps(row) + "\n" for row in read_rows(path) if row["step"] <= start_step
            )
        self._lines = path.open("a", buffering=1)
        # TensorBoard reads its files in the order of their names, which tell time only to a second.
        if any(tensorboard_folder.glob(f"events.out.tfevents.{int(now := time.time())}.*")):
            time.sleep(1 - now % 1)
        # An absolute path, because TensorBoard reads "name://" as a remote file system.
        self._events = EventFileWriter(str(tensorboard_folder.resolve()), flush_secs=5)
        restart = SessionLog(status=SessionLog.START)  # TensorBoard's way to drop those steps
        self._events.add_event(
            Event(wall_time=time.time(), step=start_step + 1, session_log=restart)
        )

    def write(self, row: Row) -> None:
        with writing(self._path):
            self._lines.write(json.dumps(row) + "\n")
        event = Event(wall_time=time.time(), step=row["step"])
        for tag, value in figures_of(row).items():
            event.summary.value.add(tag=tag, simple_value=value)
        with writing(self._folder):
            self._events.add_event(event)

    def close(self) -> None:
        with writing(self._path), closing(self._lines), writing(self._folder):
            self._events.close()
