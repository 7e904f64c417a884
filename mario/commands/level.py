"""`mario level`: write a stage or a level as a picture or as text."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import imageio.v3 as imageio
from tyro.conf import Positional, arg

from mario.base.errors import MarioError, require_choice, warn_once
from mario.base.files import replacing, require_writable
from mario.commands.options import Options
from mario.envs.smb.flyover import fly_over
from mario.envs.smb.sets import TargetSet
from mario.levels.writing import to_text
from mario.nes.rom import load_rom


@dataclass(frozen=True)
class LevelOptions(Options):
    target: Positional[Annotated[str, arg(metavar="TARGET")]]
    """A stage such as 1-1, a generated level such as gen:7, or a level's .txt file."""
    out: Path
    """A .png for the game's own picture of it, or a .txt to edit and play."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""


@dataclass(frozen=True)
class LevelResult:
    file: Path
    columns: int

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        return f"Wrote {self.columns} columns to {self.file}"


def write_level(options: LevelOptions) -> LevelResult:
    form = options.out.suffix.lower()
    require_choice("format for --out", form, (".png", ".txt"))
    targets = TargetSet.parse(options.target)
    target = targets.first
    if target.whole_game or targets.size > 1:
        raise MarioError("mario level takes one stage or level, such as 1-1, gen:7 or a .txt file.")
    if options.out.resolve() == Path(options.target).expanduser().resolve():
        raise MarioError(f"--out would overwrite {options.target} itself. Give another name.")
    path = require_writable(options.out)
    seen = fly_over(target, load_rom(options.rom, target.game))
    level = target.level or seen.level
    with replacing(path) as temporary:
        if form == ".png":
            imageio.imwrite(temporary, seen.picture, extension=form)
        else:
            text, lacking = to_text(level)
            if lacking:
                warn_once(f"Text has no symbol for these, so they differ: {', '.join(lacking)}.")
            temporary.write_text(text, encoding="utf-8", newline="\n")
    return LevelResult(path, seen.level.width if form == ".png" else text.index("\n"))
