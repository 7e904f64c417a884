"""The flags that several commands have. The command line and the Python functions share these."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from tyro.conf import Positional, Suppress, UseAppendAction, arg
from tyro.constructors import PrimitiveConstructorSpec

from mario.agent.hub import require_repository
from mario.base.errors import MarioError, nearest, require_choice, require_range
from mario.base.extras import require_extra
from mario.base.files import user_path
from mario.base.numbers import parse_count
from mario.commands import permissions
from mario.config import file, tables
from mario.envs.nes.task import with_game
from mario.envs.task import Emulation
from mario.envs.wrappers.batches import MOST_ENVS
from mario.training.until import parse_rate

Emulator = Literal["native", "nes-py"]
Device = Literal["auto", "cpu", "cuda", "mps"]

# The command line leaves these as they were typed, for Options to read: 100k, 1e6, 100,000.
_AS_TYPED = PrimitiveConstructorSpec[Any](
    nargs=1,
    metavar="N",
    instance_from_str=lambda words: words[0],
    is_instance=lambda value: True,
    str_from_instance=lambda value: [str(value)],
)
Count = Annotated[int, _AS_TYPED]
OptionalCount = Annotated[int | None, _AS_TYPED]
# A name on the command line, and from Python the function or class itself as well.
OwnPart = Annotated[Any, replace(_AS_TYPED, metavar="MODULE:NAME")]
FILE_SUFFIXES = (".pt", ".pth", ".json", ".jsonl", ".mp4", ".gif", ".png")

# Of each option that is a number, whichever commands have it.
RANGES: dict[str, tuple[float, float]] = {
    "steps": (0, 10**15),
    "save_every": (1, 10**15),
    "minutes": (0, math.inf),
    "push_every": (0, math.inf),
    "patience": (0, math.inf),
    "until_score": (-math.inf, math.inf),
    "seed": (0, 2**63 - 1),
    "num_envs": (1, MOST_ENVS),
    "workers": (1, 1024),
    "episodes": (1, 100_000),
    "scale": (1, 8),
    "speed": (0.25, 64),
    "port": (0, 65_535),
    "max_lag": (0, 4096),
}


def require_video_name(path: Path | str | None) -> None:
    if path is not None:
        require_choice("video format", Path(path).suffix.lower(), (".mp4", ".gif"))


def require_folder(out: Path | str | None) -> None:
    if out and Path(out).suffix.lower() in FILE_SUFFIXES and not Path(out).is_dir():
        raise MarioError(
            f"--out names a folder here, and {out} looks like a file. Files in it are named after "
            f"the target. Try --out {Path(out).with_suffix('')}."
        )


@dataclass(frozen=True)
class Options:
    @classmethod
    def of(cls, **given: Any) -> Self:
        """The options that a Python caller names."""
        names = [each.name for each in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise MarioError(
                f"There is no option {unknown[0]!r}. The nearest is {nearest(unknown[0], names)!r}."
            )
        return cls(**given)

    def __post_init__(self) -> None:
        """The command line enforces each Literal by itself. Python callers need this."""
        for name, hint in get_type_hints(type(self)).items():
            if (value := getattr(self, name)) is None:
                continue
            flag = f"--{name.replace('_', '-')}"
            if hint in (int, int | None):
                object.__setattr__(self, name, value := parse_count(flag, value))
            if hint in (Path, Path | None):
                object.__setattr__(self, name, user_path(value))
            if name in RANGES:
                require_range(flag, value, *RANGES[name])
            for part in (hint, *get_args(hint)):
                if get_origin(part) is Literal:
                    require_choice(name, value, get_args(part))


@dataclass(frozen=True, kw_only=True)
class Loading(Options):
    allow_import: Annotated[str | None, arg(metavar="MODULE")] = None
    """Let a checkpoint, a settings file or a learner import this module. Use commas for several. A
    module that the command itself names is allowed already."""

    def __post_init__(self) -> None:
        super().__post_init__()
        permissions.allow_named(vars(self))


@dataclass(frozen=True, kw_only=True)
class Emulating(Loading):
    emulator: Emulator = "native"
    """Our own core, or the far slower reference."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros, or the target's GAME.nes."""

    @property
    def emulation(self) -> Emulation:
        return Emulation(self.emulator, self.rom)


@dataclass(frozen=True, kw_only=True)
class Describing(Options):
    game: Annotated[str | None, arg(metavar="FILE.toml|FOLDER")] = None
    """What describes GAME.nes: a game file, or a folder of Stable Retro's or a .state file in one.
    By default GAME.toml, or else the shipped file for that ROM."""

    def _join_game_to(self, name: str) -> None:
        """Make it part of the target in that option, which is how a run stores it."""
        if self.game is not None:
            object.__setattr__(self, name, with_game(getattr(self, name), self.game))
            object.__setattr__(self, "game", None)


@dataclass(frozen=True, kw_only=True)
class WithToken(Options):
    token: str | None = None
    """The secret that a learner and its workers share. By default $MARIO_TOKEN."""

    @property
    def secret(self) -> str | None:
        token = self.token or os.environ.get("MARIO_TOKEN") or None
        if token and not (token.isascii() and token.isprintable() and " " not in token):
            raise MarioError("A token takes printable ASCII characters, and no spaces.")
        return token


@dataclass(frozen=True)
class RunOptions(Emulating, Describing):
    """What `train` and `serve` share."""

    target: Positional[Annotated[str | None, arg(metavar="TARGET")]] = None
    """A stage from 1-1 to 8-4 or lost:1-1 to lost:4-4, game, a level (gen:7 or FILE.txt), a set
    (gen:0..199, generated, lost:all or a folder), GAME.nes, or a Gymnasium id. To train: also all,
    or several with commas for a curriculum. By default 1-1, or the target of --resume."""
    preset: Literal["fast", "classic"] | None = None
    """The settings of a new run. By default fast."""
    out: Path = Path("checkpoints")
    """The folder for checkpoints and metrics."""
    seed: int | None = None
    """By default 0. A run keeps the seed that it began with."""
    steps: OptionalCount = None
    """The run's total budget, counted across resumes. By default it ends at the next 10 million,
    or the next million for a task without pixels; with --resume, so many steps further on."""
    minutes: float | None = None
    """A time limit on this command."""
    resume: Path | None = None
    """Start from this checkpoint, from hf://USER/REPO, or from a bare state_dict of the classic
    network."""
    fresh: bool = False
    """Start again. The old run's files move to OUT/replaced."""
    until: Annotated[str | None, arg(metavar="clear|never|RATE")] = None
    """When to stop. A rate, such as 0.9 or 90%, is a clear rate under the sticky protocol. By
    default clear, or with --resume that run's goal."""
    until_score: float | None = None
    """Stop at this mean score. By default a Gymnasium task's registered threshold."""
    device: Device = "auto"
    """auto takes a GPU for the recipes that gain from one, and else the CPU."""
    num_envs: OptionalCount = None
    """Emulators that play side by side. By default 8, or 128 with search, or the resumed run's."""
    save_every: OptionalCount = None
    """Steps between checkpoints. By default one is written every 10 seconds."""
    push: Annotated[str | None, arg(metavar="USER/REPO")] = None
    """Upload to the Hugging Face Hub at intervals, and at the end."""
    private: bool = False
    """Upload only to a private repository, and create it so."""
    push_every: float = 30
    """Minutes between those uploads."""
    wandb: Annotated[str | None, arg(metavar="PROJECT")] = None
    """Also log the metrics and the settings to this project of Weights & Biases."""
    config: Path | None = None
    """A TOML file of these flags and of deeper settings. Flags win."""
    set: UseAppendAction[Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")]] = ()
    """Change any setting, as in --set ppo.gamma=0.98. Give it once for each."""
    settings: Suppress[dict[str, Any]] = field(default_factory=dict)  # the same, from Python

    @classmethod
    def commands(cls, **given: Any) -> list[Self]:
        """The options given, over those of their config file, which may hold further commands."""
        typed = cls.of(
            **{name: given[name] for name in ("config", "set", "settings") if name in given}
        )
        document = file.read(typed.config) if typed.config else {}
        permissions.allow_named(given)
        permissions.require_allowed(document, str(typed.config))
        with tables.blaming(typed.source):
            later = [*map(file.nested, tables.flag("then", document.pop("then", []), list[dict]))]
        where = {name: document[name] for name in ("out", "allow_import") if name in document}
        later = [where | each for each in later]
        carrying_on = {name: given[name] for name in given if name not in ("fresh", "resume")}
        return [typed.over(document, given), *(typed.over(each, carrying_on) for each in later)]

    @property
    def source(self) -> str:
        """Where the deeper settings come from, for messages."""
        if self.config is None:
            return "--set" if self.set else "settings"
        return f"{self.config} or --set" if self.set else str(self.config)

    def over(self, document: file.Document, given: dict[str, Any]) -> Self:
        """The options of a document, with these options' settings over it, and then `given`."""
        for change in (self.settings, *map(file.assignment, self.set)):
            document = file.merged(document, change)
        kinds = get_type_hints(type(self))
        kinds = {name: kinds[name] for name in kinds if name not in ("config", "set", "settings")}
        deeper = {name: value for name, value in document.items() if name not in kinds}
        with tables.blaming(self.source):
            tables.refuse_misspelt_flags(deeper, kinds)
            flags = {
                name: tables.flag(name, value, kinds[name])
                for name, value in document.items()
                if name in kinds
            }
        options = self.of(**flags | given | {"settings": deeper})
        options._join_game_to("target")
        return options

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.settings, Mapping):
            raise MarioError('settings takes a dict, such as {"ppo.gamma": 0.98}.')
        object.__setattr__(self, "settings", file.nested(self.settings))
        if self.target is not None or self.config is None:  # or else the file may have it
            self._join_game_to("target")
        rate = parse_rate(self.until)
        require_folder(self.out)
        if self.private and self.push is None:
            raise MarioError("--private is for --push. Give both, or neither.")
        if self.fresh and self.resume is not None:
            raise MarioError("--fresh starts again and --resume carries on. Give only one.")
        if self.until_score is not None and rate is not None:
            raise MarioError("--until with a rate and --until-score are two goals. Give only one.")
        if self.push is not None:
            require_repository(self.push)
        if self.wandb is not None:
            require_extra("wandb", "--wandb")
            if not re.fullmatch(r"[^/\\#?%:]{1,128}", str(self.wandb)):
                raise MarioError(
                    f"--wandb takes a project's name, without / \\ # ? % or :, not {self.wandb!r}. "
                    "Name a team with WANDB_ENTITY."
                )
