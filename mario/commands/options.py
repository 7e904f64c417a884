"""The flags that several commands have. The command line and the Python functions share these."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from tyro.conf import Positional, Suppress, arg

from mario.agent.hub import require_repository
from mario.base.errors import MarioError, require_choice, require_range
from mario.base.extras import require_extra
from mario.config.file import read as read_config
from mario.envs.smb.vector import MOST_ENVS
from mario.envs.task import Emulation
from mario.training.goals import parse_rate

Emulator = Literal["native", "nes-py"]
Device = Literal["auto", "cpu", "cuda", "mps"]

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
    "port": (0, 65_535),
    "max_lag": (0, 4096),
}


@dataclass(frozen=True)
class Options:
    def __post_init__(self) -> None:
        """The command line enforces each Literal by itself. Python callers need this."""
        for name, hint in get_type_hints(type(self)).items():
            if (value := getattr(self, name)) is None:
                continue
            if name in RANGES:
                require_range(f"--{name.replace('_', '-')}", value, *RANGES[name])
            for part in (hint, *get_args(hint)):
                if get_origin(part) is Literal:
                    require_choice(name, value, get_args(part))


@dataclass(frozen=True, kw_only=True)
class Emulating(Options):
    emulator: Emulator = "native"
    """Our own core, or the far slower reference."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""

    @property
    def emulation(self) -> Emulation:
        return Emulation(self.emulator, self.rom)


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
class RunOptions(Emulating):
    """What `train` and `serve` share."""

    target: Positional[Annotated[str | None, arg(metavar="TARGET")]] = None
    """A stage from 1-1 to 8-4, game, or a Gymnasium id. To train: also all, or several with commas
    for a curriculum. By default 1-1, or the target of --resume."""
    preset: Literal["fast", "classic"] | None = None
    """The settings of a new run. By default fast."""
    out: Path = Path("checkpoints")
    """The folder for checkpoints and metrics."""
    seed: int | None = None
    """By default 0, or the resumed run's."""
    steps: int | None = None
    """The run's total budget, counted across resumes. By default 10 million, or 1 million for a
    task without pixels."""
    minutes: float | None = None
    """A time limit on this command."""
    resume: Path | None = None
    """Start from this checkpoint, from hf://USER/REPO, or from a bare state_dict of the classic
    network."""
    fresh: bool = False
    """Start again. The old run's files move to OUT/replaced."""
    until: Annotated[str, arg(metavar="clear|never|RATE")] = "clear"
    """When to stop. A rate, such as 0.9, is a clear rate under the sticky protocol."""
    until_score: float | None = None
    """Stop at this mean score. By default a Gymnasium task's registered threshold."""
    device: Device = "auto"
    """auto takes CUDA, then MPS, then the CPU."""
    num_envs: int | None = None
    """Emulators that play side by side. By default 8, or 128 with a guide, or the resumed run's."""
    save_every: int | None = None
    """Steps between checkpoints. By default one is written every 10 seconds."""
    push: Annotated[str | None, arg(metavar="USER/REPO")] = None
    """Upload to the Hugging Face Hub at intervals, and at the end."""
    push_every: float = 30
    """Minutes between those uploads."""
    config: Path | None = None
    """A TOML file of these flags and of deeper settings. Flags win."""
    tables: Suppress[dict[str, Any]] = field(default_factory=dict)  # of the config file

    @classmethod
    def combine(cls, **given: Any) -> Self:
        """The options given, over those of their config file."""
        if given.get("config") is None:
            return cls(**given)
        flags = get_type_hints(cls)
        flags = {name: flags[name] for name in flags if name not in ("config", "tables", "threads")}
        return cls(**read_config(Path(given["config"]), flags) | given)

    def __post_init__(self) -> None:
        super().__post_init__()
        rate = parse_rate(self.until)
        if self.fresh and self.resume is not None:
            raise MarioError("--fresh starts again and --resume carries on. Give only one.")
        if self.until_score is not None and rate is not None:
            raise MarioError("--until with a rate and --until-score are two goals. Give only one.")
        if self.push is not None:
            require_repository(self.push)
            require_extra("hub", "--push")
