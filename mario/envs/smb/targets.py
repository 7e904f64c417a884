"""What to play: one stage of either game, or the whole of the original."""

import re
from dataclasses import dataclass

from mario.base.errors import MarioError, require_choice
from mario.levels.level import Level
from mario.nes.rom import GAMES, LOST_LEVELS, ORIGINAL

LOST = "lost:"  # before a stage of the Lost Levels
STAGES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
LOST_STAGES = tuple(LOST + stage for stage in STAGES[:16])  # the ROM holds no later world

# The worlds with a walk to a pipe between stages 1 and 2, which the game counts as an area.
WORLDS_WITH_AN_INTRO_AREA = {ORIGINAL: (1, 2, 4, 7), LOST_LEVELS: (1, 3)}


def is_stage(name: str) -> bool:
    """Whether a task of this name is one stage of Mario."""
    return name in STAGES or name in LOST_STAGES


def means_all(target: object) -> bool:
    return str(target).strip().lower() == "all"


@dataclass(frozen=True)
class Target:
    world: int = 1
    stage: int = 1
    whole_game: bool = False
    game: str = ORIGINAL
    level: Level | None = None  # in place of a stage, with that game's physics

    @classmethod
    def parse(cls, text: str, game: str = ORIGINAL) -> "Target":
        """`lost:1-1` names its game itself."""
        require_choice("game", game, GAMES)
        name = str(text).strip().lower()
        if game == LOST_LEVELS or name.startswith(LOST):
            match = re.fullmatch(r"([1-4])[-_]([1-4])", name.removeprefix(LOST))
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
                "(worlds 1 to 8, stages 1 to 4), or game."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        prefix = LOST if self.game == LOST_LEVELS else ""
        return "game" if self.whole_game else f"{prefix}{self.world}-{self.stage}"

    @property
    def area(self) -> int:
        """The game's own number for the stage within its world, from 1."""
        return self.stage + (self.stage > 1 and self.world in WORLDS_WITH_AN_INTRO_AREA[self.game])

    @property
    def file_stem(self) -> str:
        return "mario_" + re.sub("[-:]", "_", str(self))
