"""Writing a file so that a crash leaves either the old one or the new one."""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mario.base.errors import MarioError

SECONDS_FOR_READERS = 10


class WriteError(MarioError, OSError):
    """A file could not be written. `strerror` is the system's reason."""


def user_path(path: str | Path) -> Path:
    """A path as a user gave it. No shell expands the `~` of `--out=~/runs`, or of a script."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises at a name like ~old.pt)


def short_digest(path: Path) -> str:
    """The start of the file's SHA-256, by which a video names the checkpoint that played it."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def path_name(text: str) -> str:
    """One spelling of a path: from the working folder, if it is inside that."""
    path = user_path(text)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def read_limited(path: Path, largest: int) -> bytes:
    """A file of up to so many bytes, which are whole megabytes. A MarioError names the file."""
    try:
        with user_path(path).open("rb") as stream:
            data = stream.read(largest + 1)
    except (OSError, ValueError) as error:  # the second is of a name that no file can have
        cause = getattr(error, "strerror", error)
        raise MarioError(f"{path} can't be opened: {cause}.") from None
    if len(data) > largest:
        raise MarioError(f"{path} is too large: the limit for such a file is {largest >> 20} MB.")
    return data


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """An OSError inside is reported with this path. A full disk's has none of its own."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        cause = error.strerror or str(error).strip().partition("\n")[0]
        failure = WriteError(f"{path} can't be written: {cause}.")
        failure.strerror = cause
        raise failure from None


def require_writable(path: Path) -> Path:
    """Fail now, not after the work, if the result can't be written there."""
    with writing(path):
        if path.is_dir():
            raise MarioError(f"{path} is a folder. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    return path


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yields a temporary path to write. If all goes well, that is synced and renamed to `path`."""
    temporary = path.with_name(f".{path.name}.partial{suffix}")
    try:
        with writing(path):
            yield temporary
            _sync(temporary, os.O_WRONLY)  # Windows syncs only what is open for writing
            _rename(temporary, path)
        with suppress(OSError):  # not every file system can sync a folder
            _sync(path.parent, os.O_RDONLY)
    finally:
        temporary.unlink(missing_ok=True)


def _rename(temporary: Path, path: Path) -> None:
    """Windows refuses while anyone has `path` open, as `mario watch` does for a moment."""
    deadline = time.monotonic() + SECONDS_FOR_READERS
    while True:
        try:
            temporary.replace(path)
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
