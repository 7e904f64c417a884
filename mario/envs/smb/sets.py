"""The names that stand for several stages or levels, of which each episode plays one."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mario.base.errors import MarioError
from mario.base.files import path_name, user_path
from mario.envs.smb import targets
from mario.envs.smb.targets import LOST_STAGES, SEED, TEXT_SUFFIX, Target
from mario.nes.rom import LOST_LEVELS, ORIGINAL

ENDLESS = "generated"
TEST_SEEDS = range(1000)
TRAINING_SEEDS = range(TEST_SEEDS.stop, 1 << 31)
SEED_RANGE = re.compile(rf"gen:{SEED}\.\.{SEED}")
MOST_LISTED = 10_000  # levels, where a command is to play every one of a set


class Part(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Target: ...


@dataclass(frozen=True)
class Generated:
    """Generated levels, each of which is made only when it is wanted."""

    seeds: range
    game: str

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, index: int) -> Target:
        return targets.generated(self.seeds[index], self.game)


@dataclass(frozen=True)
class TargetSet:
    """One target is a set too. Names that are joined by commas make a part each."""

    name: str
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, target: Target) -> "TargetSet":
        return cls(str(target), ([target],))

    @classmethod
    def parse(cls, text: str, game: str = ORIGINAL) -> "TargetSet":
        names, parts = zip(*(_part(name, game) for name in split(text)), strict=True)
        if len(names) > 1 and "game" in names:
            raise MarioError(f"{text!r} has game among other targets. A whole game stands alone.")
        return cls(",".join(names), parts)

    @property
    def first(self) -> Target:
        return self.parts[0][0]

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))

    def draw(self, generator: np.random.Generator) -> Target:
        """Each part is as likely as another. Where there is no choice, nothing is drawn."""
        part = self.parts[_below(len(self.parts), generator)]
        return part[_below(len(part), generator)]

    def each(self) -> list[str]:
        """The name of each target. A set that is too large to play through has only its own."""
        if self.size > MOST_LISTED:
            return [self.name]
        return [str(part[index]) for part in self.parts for index in range(len(part))]


def split(text: str) -> list[str]:
    """At its commas, unless they are in the name of one file or folder."""
    name, _ = targets.without_game(text, ORIGINAL)
    return [str(text)] if "," in name and _files(name) else str(text).split(",")


def names_levels(text: str) -> bool:
    """Whether a name is meant for generated levels or files, one or many."""
    name, _ = targets.without_game(text, ORIGINAL)
    lower = name.lower()
    by_spelling = lower == ENDLESS or lower.startswith("gen:") or lower.endswith((TEXT_SUFFIX, "/"))
    return by_spelling or bool(_files(name))


def _below(count: int, generator: np.random.Generator) -> int:
    return int(generator.integers(count)) if count > 1 else 0


def _part(text: str, game: str) -> tuple[str, Part]:
    """Its name, spelt one way, and its targets."""
    name, game = targets.without_game(text, game)
    if name.lower() == ENDLESS:
        return targets.with_game(ENDLESS, game), Generated(TRAINING_SEEDS, game)
    if name.lower() == "all" and game == LOST_LEVELS:
        return targets.with_game("all", game), [Target.parse(stage) for stage in LOST_STAGES]
    if match := SEED_RANGE.fullmatch(name.lower()):
        first, last = int(match[1]), int(match[2])
        if last < first:
            raise MarioError(f"{text!r} has no levels. Put the lower seed first.")
        if first < last:
            seeds = range(first, last + 1)
            return targets.with_game(f"gen:{first}..{last}", game), Generated(seeds, game)
        text = f"gen:{first}"
    if _is_folder(name):
        if not (files := _files(name)):
            raise MarioError(f"{name} is not a folder with {TEXT_SUFFIX} files in it.")
        levels = [Target.parse(file, game) for file in files]
        return targets.with_game(f"{path_name(name)}/", game), levels
    target = Target.parse(text, game)
    return str(target), [target]


def _is_folder(name: str) -> bool:
    """A folder whose name is also a target's must be given with its slash."""
    is_taken = targets.is_level(name) or re.fullmatch(r"\d+[-_]\d+|game", name.lower())
    return name.endswith("/") or (not is_taken and bool(_files(name)))


def _files(name: str) -> list[str]:
    """The level files at a path. A folder's are in the order of their numbers: 2 before 10."""
    path = user_path(name)
    try:
        found = list(path.iterdir()) if name and path.is_dir() else [path]
        levels = [each for each in found if each.suffix.lower() == TEXT_SUFFIX and each.is_file()]
    except OSError:  # such as a name that is too long to be a path
        return []
    shown = (str(each) for each in levels if each == path or not each.name.startswith("."))
    return sorted(shown, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
