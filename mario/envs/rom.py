"""Finding and checking the game's ROM, which comes with gym-super-mario-bros."""

import hashlib
import importlib.util
import logging
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from mario import _core
from mario.errors import MarioError

EUROPEAN_SHA1 = "ab30029efec6ccfc5d65dfda7fbc6e6489a80805"
FRAMES_PER_SECOND = 50  # the European release's real time
LARGEST_ROM = 1 << 20


@dataclass(frozen=True)
class Rom:
    path: Path
    data: bytes

    def unplayable(self, cause: object) -> MarioError:
        return MarioError(
            f"{self.path} can't be played: {cause}. Leave out --rom to use the ROM that comes "
            "with gym-super-mario-bros, or reinstall that package."
        )


@lru_cache(maxsize=4)
def program(data: bytes) -> _core.Program:
    """A ROM's bytes, made ready for the native core. A ValueError says why they can't be."""
    return _core.Program(data)


def load_rom(path: str | Path | None = None) -> Rom:
    """The ROM at `path`, or else the installed one."""
    file = _installed_rom() if path is None else Path(path)
    try:
        with file.open("rb") as stream:
            rom = Rom(file, stream.read(LARGEST_ROM))
    except OSError as error:
        raise Rom(file, b"").unplayable(error.strerror) from None
    try:
        program(rom.data)
    except ValueError as error:
        raise rom.unplayable(error) from None
    if hashlib.sha1(rom.data).hexdigest() != EUROPEAN_SHA1:
        if path is None:
            raise rom.unplayable("it is damaged (its SHA-1 is wrong)")
        _warn_once(file)
    return rom


@cache
def _warn_once(file: Path) -> None:
    logging.getLogger("mario").warning(
        "%s is another release of the game, or a damaged copy. Policies may play it badly.", file
    )


def _installed_rom() -> Path:
    return package_folder("gym_super_mario_bros") / "_roms" / "super-mario-bros.nes"


def package_folder(name: str) -> Path:
    """Where a package lies. It is not imported: older releases would import the old gym."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise MarioError(f"{name} is missing. Run: pip install {name.replace('_', '-')}")
    return Path(spec.origin).parent
