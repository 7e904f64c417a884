"""What to play: one stage, or the whole game."""

import re
from dataclasses import dataclass

from mario.base.errors import MarioError

STAGES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))


def is_stage(name: str) -> bool:
    """Whether a task of this name is one stage of Mario."""
    return name in STAGES


def means_all(target: object) -> bool:
    return str(target).strip().lower() == "all"


@dataclass(frozen=True)
class Target:
    world: int = 1
    stage: int = 1
    whole_game: bool = False

    @classmethod
    def parse(cls, text: str) -> "Target":
        name = str(text).strip()
        if name.lower() in ("game", "supermariobros-v0"):
            return cls(whole_game=True)
        match = re.fullmatch(r"([1-8])[-_]([1-4])", name) or re.fullmatch(
            r"SuperMarioBros-([1-8])-([1-4])-v0", name, re.IGNORECASE
        )
        if match is None:
            raise MarioError(
                f"Unknown target {text!r}. Choose a stage from 1-1 to 8-4 "
                "(worlds 1 to 8, stages 1 to 4), or game."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return "game" if self.whole_game else f"{self.world}-{self.stage}"

    @property
    def file_stem(self) -> str:
        return "mario_" + str(self).replace("-", "_")
