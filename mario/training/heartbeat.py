"""A run's heartbeat: a small file that says that the run is alive, and what it is doing.

The metrics can't say so, since a search or a long check writes no row for minutes.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

SECONDS_BETWEEN_BEATS = 2
SILENT_SECONDS = 30  # after which the run is taken to have been killed


class Activity(msgspec.Struct):
    target: str | None = None
    phase: str | None = None
    search_steps: int | None = None  # only while it searches


class Heartbeat:
    """A thread rewrites the file until `stop`, which removes it."""

    def __init__(self, metrics: Path, activity: Activity) -> None:
        self.activity, self._path = activity, heartbeat_beside(metrics)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _beat(self) -> None:
        while not self._stopped.is_set():
            with suppress(OSError):  # a full disk is reported by the files that matter
                self._path.write_bytes(msgspec.json.encode(self.activity))
            self._stopped.wait(SECONDS_BETWEEN_BEATS)
        with suppress(OSError):
            self._path.unlink()


def heartbeat_beside(metrics: Path) -> Path:
    return metrics.with_name(f".{metrics.stem}.heartbeat")


def activity_of(metrics: Path) -> Activity | None:
    """What the run with these metrics is doing. None if it is not running."""
    path = heartbeat_beside(metrics)
    try:
        alive = time.time() - path.stat().st_mtime < SILENT_SECONDS
        return msgspec.json.decode(path.read_bytes(), type=Activity) if alive else None
    except OSError:
        return None
    except (msgspec.DecodeError, UnicodeError):  # it is being written just now
        return Activity()
