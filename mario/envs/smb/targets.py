"""What to play: a stage of either game, a level by its physics, or the whole of the original."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache

from mario.base.errors import MarioError, require_choice
from mario.base.files import path_name, user_path
from mario.levels.generator import generate
from mario.levels.level import Level
from mario.levels.text import read_level
from mario.nes.rom import GAMES, LOST_LEVELS, ORIGINAL

LOST = "lost:"  # before a stage of the Lost Levels, or a level that is to have their physics
STAGES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
LOST_STAGES = tuple(LOST + stage for stage in STAGES[:16])  # the ROM holds no later world

SEED = r"([0-9]{1,18})"
GENERATED_LEVEL = re.compile(f"gen:{SEED}")
TEXT_SUFFIX = ".txt"
LONGEST_STEM = 60  # characters of a file's name that go into its run's

# The worlds with a walk to a pipe between stages 1 and 2, which the game counts as an area.
WORLDS_WITH_AN_INTRO_AREA = {ORIGINAL: (1, 2, 4, 7), LOST_LEVELS: (1, 3)}


def is_stage(name: str) -> bool:
    """Whether a task of this name is one stage or one level of Mario."""
    return name in STAGES or name in LOST_STAGES or is_level(name)


def is_level(name: str) -> bool:
    """Whether a task of this name is one generated level, or one from a file."""
    name = name.lower().removeprefix(LOST)
    return name.endswith(TEXT_SUFFIX) or bool(GENERATED_LEVEL.fullmatch(name))


def means_all(target: object) -> bool:
    return str(target).strip().lower() == "all"


def without_game(text: str, game: str) -> tuple[str, str]:
    """A name without its `lost:`, and the game that it is of."""
    require_choice("game", game, GAMES)
    name = str(text).strip()
    return (name[len(LOST) :], LOST_LEVELS) if name.lower().startswith(LOST) else (name, game)


def with_game(name: str, game: str) -> str:
    return LOST + name if game == LOST_LEVELS else name


def file_stem(name: str) -> str:
    """What a target's files are called. It is safe on any system, and differs for each target."""
    plain = re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")[-LONGEST_STEM:]
    is_path = name.lower().endswith((TEXT_SUFFIX, "/"))
    if is_path and name != plain.removesuffix("_txt") + TEXT_SUFFIX:
        return f"mario_{plain}_{zlib.crc32(name.encode(errors='replace')):08x}"
    return f"mario_{plain}"


@dataclass(frozen=True)
class Target:
    world: int = 1
    stage: int = 1
    whole_game: bool = False
    game: str = ORIGINAL
    level: Level | None = None  # in place of a stage, with that game's physics
    level_name: str = "level"

    @classmethod
    def parse(cls, text: str, game: str = ORIGINAL) -> "Target":
        """`lost:1-1` names its game itself. sets.py reads the names that stand for several."""
        given, game = without_game(text, game)
        name = given.lower()
        if name.endswith(TEXT_SUFFIX):
            return cls(game=game, level=read_level(user_path(given)), level_name=path_name(given))
        if match := GENERATED_LEVEL.fullmatch(name):
            return generated(int(match[1]), game)
        if name.startswith("gen:"):
            raise MarioError(
                f"Unknown level {text!r}. A generated level is named by a seed from 0 up, as in "
                "gen:7, and a range of them as in gen:0..199."
            )
        if game == LOST_LEVELS:
            match = re.fullmatch(r"([1-4])[-_]([1-4])", name)
            if match is None:
                raise MarioError(
                    f"Unknown stage {text!r} of the Lost Levels. Choose one from lost:1-1 to "
                    "lost:4-4 (worlds 1 to 4, stages 1 to 4)."
                )
            return cls(int(match[1]), int(match[2]), game=LOST_LEVELS)
        if name in ("game", "supermariobros-v0"):
            return cls(whole_game=True)
        match = re.fullmatch(r"([1-8])[-_]([1-4])", name) or re.fullmatch(
            r"supermariobros-([1-8])-([1-4])-v0", name
        )
        if match is None:
            raise MarioError(
                f"Unknown target {text!r}. Choose a stage from 1-1 to 8-4 "
                "(worlds 1 to 8, stages 1 to 4), game, or a level such as gen:7 or FILE.txt."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        if self.whole_game:
            return "game"
        return with_game(self.level_name if self.level else f"{self.world}-{self.stage}", self.game)

    @property
    def area(self) -> int:
        """The game's own number for the stage within its world, from 1."""
        return self.stage + (self.stage > 1 and self.world in WORLDS_WITH_AN_INTRO_AREA[self.game])

    @property
    def file_stem(self) -> str:
        return file_stem(str(self))


@lru_cache(maxsize=1024)  # so that a range that is played over and over is generated once
def generated(seed: int, game: str) -> Target:
    return Target(game=game, level=generate(seed), level_name=f"gen:{seed}")
