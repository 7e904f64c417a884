"""What the commands accept. The command line and the Python functions share these."""

import math
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from tyro.conf import Positional, Suppress, arg

from mario.config import read as read_config
from mario.envs.task import Emulation
from mario.envs.vector import MOST_ENVS
from mario.errors import MarioError, require_choice, require_range
from mario.extras import require_extra
from mario.goal import parse_rate
from mario.presets import Algorithm, Guide, Settings
from mario.sharing.hub import require_repository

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


@dataclass(frozen=True)
class TrainOptions(RunOptions):
    guide: Guide | None = None
    """search learns from a route, and none is plain PPO. By default search wherever it can serve,
    or the resumed run's."""
    algo: Algorithm | None = None
    """By default ppo. The others are asynchronous n-step learners."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    workers: int | None = None
    """For PPO, Ray actors, each with --num-envs emulators. For q and sarsa, processes that share
    them: by default 2."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Join this Ray cluster, instead of starting one here. By default with a worker a core."""
    dry_run: bool = False
    """Try the environment and one update, print the speed, and write nothing."""
    threads: Suppress[int | None] = None  # for the emulators

    def on_ray(self, settings: Settings) -> bool:
        return settings.algo == "ppo" and (self.workers, self.cluster) != (None, None)

    @property
    def emulation(self) -> Emulation:
        return Emulation(
            self.emulator, self.rom, 1 if self.workers or self.cluster else self.threads
        )


@dataclass(frozen=True)
class ServeOptions(RunOptions, WithToken):
    host: str = "127.0.0.1"
    """Any address but a loopback one needs a token."""
    port: int = 8000
    """0 takes any that is free."""
    max_lag: int = 8
    """A batch from weights more than this many updates old is stale."""

    def training(self) -> TrainOptions:
        shared = {each.name: getattr(self, each.name) for each in fields(RunOptions)}
        return TrainOptions(**shared, guide="none", algo="ppo")


@dataclass(frozen=True)
class WorkOptions(Emulating, WithToken):
    url: Positional[Annotated[str, arg(metavar="URL")]]
    """Of a `mario serve`, such as http://127.0.0.1:8000."""
    steps: int | None = None
    """Stop once the learner has taken this many. By default when it has finished."""
    seed: int | None = None
    """By default a random one, so that workers differ."""
    num_envs: int | None = None
    """By default the learner's setting."""
    patience: float = 5
    """Minutes to keep trying a learner that does not answer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.url.lower().startswith(("http://", "https://")):
            raise MarioError(f"The address must start with http:// or https://, not {self.url!r}.")


@dataclass(frozen=True)
class EvalOptions(Emulating):
    checkpoint: Positional[Annotated[Path | None, arg(metavar="CHECKPOINT")]] = None
    """A file, a folder of runs, or hf://USER/REPO. By default your own run of the target, or else
    the shipped policy."""
    target: str | None = None
    """As for train. By default the checkpoint's, or 1-1. With a folder, game is played by each
    stage's policy in turn."""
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
    device: Device = "auto"
    """auto takes CUDA, then MPS, then the CPU."""
    video: Path | None = None
    """An .mp4 or .gif file. By default videos/mario_1_1.mp4, for stage 1-1."""
    no_video: bool = False
    """Record nothing."""
    strip: Path | None = None
    """A .png file, for a picture of the level with each episode's path and end."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.no_video and self.video is not None:
            raise MarioError("--video records and --no-video does not. Give only one.")
        if self.video is not None:
            require_choice("video format", Path(self.video).suffix.lower(), (".mp4", ".gif"))
        if self.strip is not None:
            require_choice("picture format", Path(self.strip).suffix.lower(), (".png",))


@dataclass(frozen=True)
class SearchOptions(Options):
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


@dataclass(frozen=True)
class PushOptions(Options):
    checkpoint: Positional[Annotated[Path, arg(metavar="CHECKPOINT")]]
    """The .pt file. Its curve is drawn from the metrics beside it."""
    repository: Positional[Annotated[str, arg(metavar="USER/REPO")]]
    """It is created if need be."""
    episodes: int = 100
    """For the card's results, under each protocol."""
    private: bool = False
    """Create it as a private repository."""
    dry_run: bool = False
    """Write the folder, and send nothing."""
    out: Path | None = None
    """That folder. By default checkpoints/hub/USER/REPO."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_repository(self.repository)
        if self.out is not None and not self.dry_run:
            raise MarioError("--out is the folder that --dry-run writes. Give both, or neither.")


@dataclass(frozen=True)
class DashboardOptions(Options):
    folder: Positional[Annotated[Path, arg(metavar="FOLDER")]] = Path("checkpoints")
    """The runs in it and in its subfolders are shown."""
    videos: Path = Path("videos")
    """Where `mario eval` has put its videos."""
    port: int = 7860
    """0 takes any that is free."""
    no_browser: bool = False
    """Only print the address."""
