"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, arg

from mario.agent.hub import localised
from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError, require_choice
from mario.base.files import require_writable
from mario.commands.options import Device, Emulating
from mario.envs.make import find_tasks
from mario.envs.smb.targets import STAGES
from mario.training.run_files import RunFiles

if TYPE_CHECKING:
    from mario.agent.agent import Agent
    from mario.agent.per_stage import PerStageAgent
    from mario.evaluation.episodes import EvalResult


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


def play(options: EvalOptions) -> "EvalResult":
    from mario.evaluation import strip, video
    from mario.evaluation.episodes import evaluate
    from mario.training.finding import SHIPPED_FOLDERS

    path, agent, route = _entrant(options)
    task, settings = agent.task, agent.env_settings(options.protocol)
    film_path = None
    if not options.no_video:
        film_path = require_writable(Path(options.video or f"videos/{task.file_stem}.mp4"))
    if options.strip is not None:
        if task.name not in STAGES:
            raise MarioError(f"--strip draws one stage of Mario, not {task.name}.")
        require_writable(Path(options.strip))

    shipped = " (the shipped policy)" if path.parent in SHIPPED_FOLDERS else ""
    style = "sampled" if options.sample else "greedy"
    say(f"Playing {path}{shipped} on {task.name}: {settings.protocol}, {style}.")
    all_alike = task.deterministic and settings.protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    result = evaluate(agent, settings.protocol, episodes, seed, options.sample)

    if options.strip is not None:
        strip.draw(task, settings, agent.emulation, result, route, Path(options.strip))
        say(f"Strip: {options.strip}")
    if film_path is not None:
        best = max(result.episodes, key=lambda each: (each.cleared, each.stage or "", each.score))
        if film := task.film(settings, agent.emulation, best.replay):
            video.write(film, film_path)
        else:
            say(f"{task.name} has no rgb_array render mode, so there is no video.")
            film_path = None
    return replace(result, checkpoint=path, video=film_path)


def _entrant(options: EvalOptions) -> tuple[Path, "Agent | PerStageAgent", list[int]]:
    """What is to play, the file or folder that it is from, and its route if it has one."""
    from mario.agent import checkpoint
    from mario.agent.agent import Agent
    from mario.training import finding

    named = None if options.checkpoint is None else localised(Path(options.checkpoint))
    target = options.target or "1-1"
    if named is None or named.is_dir():
        folder = named or Path(options.out)
        own = RunFiles(folder, find_tasks(target))
        if own.target == "game" and not (own.clear.exists() or own.latest.exists()):
            return folder, finding.per_stage_agent(folder, options.emulation, options.device), []
        named = finding.find_checkpoint(folder, target)
    stored = finding.aimed(checkpoint.read(named), options.target)
    return named, Agent.restore(stored, options.emulation, options.device), stored.guidance.route
