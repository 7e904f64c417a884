"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mario.base.errors import MarioError


def require_writable(path: Path) -> Path:
    """Fail now, not after the work, if the result can't be written there."""
    try:
        if path.is_dir():
            raise MarioError(f"{path} is a folder. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise MarioError(f"{path} can't be written: {error.strerror}.") from None
    return path


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yields a temporary path to write. If all goes well, that is synced and renamed to `path`."""
    temporary = path.with_name(f".{path.name}.partial{suffix}")
    try:
        yield temporary
        _sync(temporary)
        temporary.replace(path)
        with suppress(OSError):  # not every file system can sync a folder
            _sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
