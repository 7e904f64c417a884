"""What the commands accept. The command line and the Python functions share these."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from tyro.conf import Positional, Suppress, arg

from mario.config import read as read_config
from mario.envs.task import Emulation
from mario.envs.vector import MOST_ENVS
from mario.errors import MarioError, require_choice, require_range
from mario.goal import parse_rate
from mario.presets import Algorithm

Emulator = Literal["native", "nes-py"]
Device = Literal["auto", "cpu", "cuda", "mps"]

LARGEST_SEED = 2**63 - 1
MOST_EPISODES = 100_000
MOST_WORKERS = 256


def _check_choices(options: Any) -> None:
    """The command line enforces each Literal by itself. Python callers need this."""
    for name, hint in get_type_hints(type(options)).items():
        value = getattr(options, name)
        for part in (hint, *get_args(hint)):
            if get_origin(part) is Literal and value is not None:
                require_choice(name, value, get_args(part))


@dataclass(frozen=True)
class TrainOptions:
    target: Positional[Annotated[str | None, arg(metavar="TARGET")]] = None
    """A stage from 1-1 to 8-4, game, or a Gymnasium id; several, with commas, are a curriculum.
    By default 1-1, or the target of --resume."""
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
    """Start from this checkpoint, or from a bare state_dict of the classic network."""
    fresh: bool = False
    """Start again. The old run's files move to OUT/replaced."""
    until: Annotated[str, arg(metavar="clear|never|RATE")] = "clear"
    """When to stop. A rate, such as 0.9, is a clear rate under the sticky protocol."""
    until_score: float | None = None
    """Stop at this mean score. By default a Gymnasium task's registered threshold."""
    guide: Literal["none"] = "none"
    """none is plain PPO: no saved states and no demonstrations."""
    algo: Algorithm | None = None
    """By default ppo. The others are asynchronous n-step learners."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    workers: int | None = None
    """Processes for q and sarsa, which share the environments. By default 2."""
    emulator: Emulator = "native"
    """Our own core, or the far slower reference."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""
    device: Device = "auto"
    """auto takes CUDA, then MPS, then the CPU."""
    num_envs: int | None = None
    """Emulators that play side by side. By default 8, or the resumed run's."""
    save_every: int = 10_240
    """Steps between checkpoints."""
    config: Path | None = None
    """A TOML file of these flags and of deeper settings. Flags win."""
    dry_run: bool = False
    """Try the environment and one update, print the speed, and write nothing."""
    tables: Suppress[dict[str, Any]] = field(default_factory=dict)  # of the config file

    @classmethod
    def combine(cls, **given: Any) -> Self:
        """The options given, over those of their config file."""
        if given.get("config") is None:
            return cls(**given)
        flags = get_type_hints(cls)
        del flags["config"], flags["tables"]
        return cls(**read_config(Path(given["config"]), flags) | given)

    def __post_init__(self) -> None:
        _check_choices(self)
        parse_rate(self.until)
        if self.fresh and self.resume is not None:
            raise MarioError("--fresh starts again and --resume carries on. Give only one.")
        require_range("--steps", self.steps or 0, 0, 10**15)
        require_range("--save-every", self.save_every, 1, 10**15)
        require_range("--minutes", self.minutes or 0, 0, math.inf)
        require_range("--seed", self.seed or 0, 0, LARGEST_SEED)
        if self.num_envs is not None:
            require_range("--num-envs", self.num_envs, 1, MOST_ENVS)
        if self.workers is not None:
            require_range("--workers", self.workers, 1, MOST_WORKERS)
        require_range("--until-score", self.until_score or 0, -math.inf, math.inf)
        if self.until_score is not None and parse_rate(self.until) is not None:
            raise MarioError("--until with a rate and --until-score are two goals. Give only one.")

    @property
    def emulation(self) -> Emulation:
        return Emulation(self.emulator, self.rom)


@dataclass(frozen=True)
class EvalOptions:
    checkpoint: Positional[Annotated[Path | None, arg(metavar="CHECKPOINT")]] = None
    """By default your own run of the target, or else the shipped policy."""
    target: str | None = None
    """As for train. By default the checkpoint's, or 1-1."""
    out: Path = Path("checkpoints")
    """Where to look for your own run."""
    protocol: Literal["fixed", "delayed", "sticky"] | None = None
    """delayed adds 0 to 30 idle frames at the start; sticky also makes buttons late. By default
    fixed, or delayed for Atari."""
    episodes: int | None = None
    """By default 10, or 1 where all would be the same."""
    seed: int = 0
    """Decides the protocol's noise and the sampled actions."""
    sample: bool = False
    """Draw actions from the policy, instead of taking the likeliest."""
    emulator: Emulator = "native"
    """Our own core, or the far slower reference."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""
    device: Device = "auto"
    """auto takes CUDA, then MPS, then the CPU."""
    video: Path | None = None
    """An .mp4 or .gif file. By default videos/mario_1_1.mp4, for stage 1-1."""
    no_video: bool = False
    """Record nothing."""

    def __post_init__(self) -> None:
        _check_choices(self)
        if self.no_video and self.video is not None:
            raise MarioError("--video records and --no-video does not. Give only one.")
        if self.video is not None:
            require_choice("video format", Path(self.video).suffix.lower(), (".mp4", ".gif"))
        require_range("--seed", self.seed, 0, LARGEST_SEED)
        if self.episodes is not None:
            require_range("--episodes", self.episodes, 1, MOST_EPISODES)

    @property
    def emulation(self) -> Emulation:
        return Emulation(self.emulator, self.rom)


@dataclass(frozen=True)
class SearchOptions:
    stage: Positional[Annotated[str, arg(metavar="STAGE")]]
    """From 1-1 to 8-4."""
    out: Path | None = None
    """The route's file. By default checkpoints/mario_1_1_route.json, for stage 1-1."""
    seed: int = 0
    """One seed gives one route."""
    minutes: float = 5
    """A time limit."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""

    def __post_init__(self) -> None:
        require_range("--seed", self.seed, 0, LARGEST_SEED)
        require_range("--minutes", self.minutes, 0, math.inf)
