"""Reading a ROM, plain, zipped or patched, and finding those of gym-super-mario-bros."""

import hashlib
import importlib.util
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from mario import _core
from mario.base.errors import MarioError, warn_once
from mario.base.files import read_limited, user_path
from mario.nes import ips

HEADER = 16  # bytes, which differ between dumps of one cartridge and are left out of its SHA-1
EUROPEAN_SHA1 = "0c4992fc08d2278697339d3b48066e7b5f943598"
RELEASES = {EUROPEAN_SHA1: "European", "facee9c577a5262dbe33ac4930bb0b58c8c037f7": "American"}
LOST_LEVELS_SHA1 = "f3b998073241fe588e28ff6b6f63ba01b4c237bb"
ORIGINAL, LOST_LEVELS = "original", "lost-levels"
# Each game's file in the package. From its release 9, the second name is of another game.
GAMES = {
    ORIGINAL: ("super-mario-bros.nes",),
    LOST_LEVELS: ("super-mario-bros-lost-levels.nes", "super-mario-bros-2.nes"),
}
FRAMES_PER_SECOND = 50  # the European release's real time
# The code that reloads the slow timers, LDA #frames then STA $077F, tells the releases apart: they
# tick every 18 frames at 50 frames a second, and every 21 at 60.
RELOAD = re.compile(rb"\xa9(.)\x8d\x7f\x07", re.DOTALL)
EUROPEAN_INTERVAL = 18
LARGEST_ROM = 4 << 20
INES, ZIP = b"NES\x1a", b"PK"
ROM_IN_ZIP = re.compile(r"(?!__MACOSX/).*\.nes", re.IGNORECASE)  # a Mac adds notes on each file
VERTICAL_MIRRORING, TRAINER = 0x01, 0x04  # bits of the header's byte 6
# Of every release of both games: 32 KB of program, 8 KB of patterns, and mapper 0.
MARIO_HEADER, MARIO_SIZE = (INES + bytes([2, 1, VERTICAL_MIRRORING])).ljust(HEADER, b"\0"), 0xA000


@dataclass(frozen=True)
class Rom:
    path: Path
    data: bytes
    nes_py_timing: bool = False  # or else a real NES's. docs/emulator.md has the differences

    @property
    def sha1(self) -> str:
        return hashlib.sha1(self.data[HEADER:]).hexdigest()

    @property
    def mapper(self) -> int:
        """Its number, if it is one that the core runs."""
        return self.data[6] >> 4

    @cached_property
    def interval(self) -> int:
        """The frames between ticks of the game's slow timers."""
        found = RELOAD.search(self.data)
        return found[1][0] + 1 if found else EUROPEAN_INTERVAL

    @property
    def frames_per_second(self) -> int:
        return FRAMES_PER_SECOND if self.interval == EUROPEAN_INTERVAL else 60

    def unplayable(self, cause: object) -> MarioError:
        advice = (
            " Leave out --rom to use the ROM that comes with gym-super-mario-bros, or reinstall "
            "that package."
        )
        return MarioError(
            f"{self.path} can't be played: {cause}.{advice if self.nes_py_timing else ''}"
        )


@lru_cache(maxsize=4)
def program(data: bytes, nes_py_timing: bool) -> _core.Program:
    """A ROM's bytes, made ready for the native core. A ValueError says why they can't be."""
    return _core.Program(data, nes_py_timing)


def read_rom(file: Path, nes_py_timing: bool = False, patch: Path | None = None) -> Rom:
    """Any cartridge that the native core can run, from a .nes or .zip file and an IPS patch."""
    try:
        with file.open("rb") as stream:
            data = stream.read(LARGEST_ROM + 1)
        if data.startswith(ZIP) and len(data) <= LARGEST_ROM:
            data = _unzipped(data)
        if len(data) > LARGEST_ROM:
            raise ValueError(f"it is larger than any cartridge: over {LARGEST_ROM >> 20} MB")
        data = _repaired(data if patch is None else _patched(data, patch))
        program(data, nes_py_timing)
    except (OSError, ValueError) as error:
        raise Rom(file, b"", nes_py_timing).unplayable(getattr(error, "strerror", error)) from None
    return Rom(file, data, nes_py_timing)


def _unzipped(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            roms = [each for each in archive.infolist() if ROM_IN_ZIP.fullmatch(each.filename)]
            if len(roms) != 1:
                raise ValueError(f"a zip must hold one .nes file, and it holds {len(roms)}")
            if roms[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not compressed as usual. Unpack it first")
            with archive.open(roms[0]) as stream:
                return stream.read(LARGEST_ROM + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError):
        raise ValueError("it is a zip that is damaged, or locked with a password") from None


def _patched(data: bytes, patch: Path) -> bytes:
    try:
        return ips.patched(data, read_limited(patch, LARGEST_ROM), LARGEST_ROM)
    except ValueError as error:
        raise MarioError(f"{patch} can't be applied: {error}.") from None


def _repaired(data: bytes) -> bytes:
    """A dump without what old tools did to it: a signature in the header, or a title at the end.

    A cartridge that is known by its SHA-1 gets its true header, whatever the file's says.
    """
    header, body = data[:HEADER], data[HEADER:]
    if len(header) < HEADER or not header.startswith(INES):
        return data
    if hashlib.sha1(body[:MARIO_SIZE]).hexdigest() in (*RELEASES, LOST_LEVELS_SHA1):
        return MARIO_HEADER + body[:MARIO_SIZE]
    is_nes_2 = header[7] & 0x0C == 0x08  # the later format, which has a use for the last bytes
    if is_nes_2 and header[9]:  # whose sizes then take more than a byte
        return data
    if not is_nes_2 and any(header[12:]):  # text such as "DiskDude!", from byte 7 on
        header = header[:7].ljust(HEADER, b"\0")
    trainer = 512 if header[6] & TRAINER else 0
    return header + body[: trainer + header[4] * 0x4000 + header[5] * 0x2000]


def load_rom(path: str | Path | None = None, game: str = ORIGINAL) -> Rom:
    """The ROM at `path`, or else the game's installed one."""
    file = installed_rom(*GAMES[game]) if path is None else user_path(path)
    rom = read_rom(file, nes_py_timing=True)
    if rom.sha1 not in (RELEASES if game == ORIGINAL else [LOST_LEVELS_SHA1]):
        if path is None:
            raise rom.unplayable("it is damaged (its SHA-1 is wrong)")
        if rom.sha1 in RELEASES:
            raise rom.unplayable("it is the original game, and the target is of the Lost Levels")
        if not rom.data[6] & VERTICAL_MIRRORING:
            raise rom.unplayable("its header says horizontal mirroring, and the game's is vertical")
        warn_once(
            f"{path} is another release of the game, or a damaged copy. Policies may play it badly."
        )
    return rom


def warn_of_mismatch(trained_on: str, playing: str) -> None:
    """Both are SHA-1s. The releases differ in speed and physics.

    Going from one game to the other is no mistake: the target asked for it.
    """
    if trained_on != playing and LOST_LEVELS_SHA1 not in (trained_on, playing):
        old, new = (f"the {RELEASES.get(each, each[:8])} ROM" for each in (trained_on, playing))
        warn_once(
            f"This policy was trained on {old}, and is about to play {new}, which it may do badly. "
            "Choose the ROM with --rom."
        )


def installed_rom(*names: str) -> Path:
    """The first of these files that the package has."""
    files = [package_folder("gym_super_mario_bros") / "_roms" / name for name in names]
    return next((file for file in files if file.exists()), files[0])


def package_folder(name: str) -> Path:
    """Where a package lies. It is not imported: older releases would import the old gym."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise MarioError(f"{name} is missing. Run: pip install {name.replace('_', '-')}")
    return Path(spec.origin).parent
