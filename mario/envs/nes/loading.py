"""From the files that a user names to a cartridge, its description, and its first state."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from mario.base.errors import MarioError, warn_once
from mario.base.files import read_limited, user_path
from mario.envs.nes.description import Description
from mario.envs.nes.game_file import read_game_file
from mario.envs.nes.retro import DATA, read_integration
from mario.envs.smb.save_state import LARGEST, MAGIC, SaveState, machine_of
from mario.nes import fceumm
from mario.nes.console import Button, press
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom, read_rom

SHIPPED = {file.stem: file for file in sorted(Path(__file__).with_name("games").glob("*.toml"))}


def describe(game: str | Path | None) -> Description:
    """`game` is a game file, a shipped one's name, a folder of Stable Retro's, or a state."""
    if game is None:
        return Description()
    if game in SHIPPED:
        return read_game_file(SHIPPED[str(game)])
    path = user_path(game)
    if path.suffix.lower() == ".state":
        is_retros = (path.parent / DATA).exists()
        return read_integration(path.parent, path) if is_retros else Description(state=path)
    if path.suffix.lower() == ".toml":
        return read_game_file(path)
    if not path.is_dir():
        raise MarioError(
            f"{game} is not a game. Give a .toml file, a folder of Stable Retro's, a .state file, "
            f"or one of these: {', '.join(SHIPPED)}."
        )
    return read_integration(path)


def usual_game(rom: Path) -> str | None:
    """The game file beside a ROM that has its name, or else the shipped one for its SHA-1."""
    if (beside := rom.with_suffix(".toml")).exists():
        return str(beside)
    sha1 = read_rom(rom).sha1
    return next((name for name in SHIPPED if sha1 in describe(name).sha1s), None)


def cartridge(path: Path, description: Description) -> Rom:
    """With the description's patch, or else with an IPS file of the ROM's name, as emulators do."""
    rom = plain = read_rom(path)
    patch = description.patch
    if patch is None and path.with_suffix(".ips").exists():
        patch = path.with_suffix(".ips")
        warn_once(f"{path} is played with the patch {patch}, which has its name.")
    if patch is not None:
        rom = read_rom(path, patch=patch)
    if description.sha1s and not {plain.sha1, rom.sha1} & set(description.sha1s):
        raise MarioError(
            f"{path} is another game or release than {description.source} is for: its SHA-1 is "
            f"{plain.sha1}, not {description.sha1s[0][:40]}. To try it anyway, add its SHA-1 to "
            "the game file's sha1, or to rom.sha."
        )
    return rom


def first_state(rom: Rom, description: Description) -> Any:
    """The console's state as an episode begins."""
    path = description.state
    stored = None if path is None else read_limited(path, LARGEST)
    try:
        return _after_opening(rom, stored, description.opening)
    except (ValueError, MarioError) as error:
        if path is None:
            raise
        raise MarioError(f"{path} can't be started from: {str(error).rstrip('.')}.") from None


def with_overrides(
    description: Description, state: str | Path | None, patch: str | Path | None
) -> Description:
    """A state's name with no suffix is one of those beside the description, as in Stable Retro."""
    if patch is not None:
        description = replace(description, patch=user_path(patch))
    if state is None:
        return description
    path, source = user_path(state), description.source
    if path.suffix.lower() != ".state" and source is not None and not path.exists():
        path = (source if source.is_dir() else source.parent) / f"{state}.state"
    return replace(description, state=path, opening=b"")


@lru_cache(maxsize=8)  # a run makes many batches, and an opening may be long
def _after_opening(rom: Rom, stored: bytes | None, opening: bytes) -> Any:
    console = NativeConsole(rom, 1, threads=1)
    if stored is not None and stored.startswith(MAGIC):
        console.load(0, machine_of(SaveState.from_bytes(stored), rom))
    elif stored is not None:
        console.load(0, fceumm.read_state(stored, rom))
        press(console, 0, Button.NONE)  # for a picture, as Stable Retro's reset does
    press(console, 0, *opening)
    return console.save(0)
