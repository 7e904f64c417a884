"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, arg

from mario.agent.hub import localised
from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError, require_choice
from mario.base.files import require_writable
from mario.commands.options import (
    Device,
    Emulating,
    OptionalCount,
    require_folder,
    require_video_name,
)
from mario.envs.make import find_tasks
from mario.envs.smb.targets import is_level, is_stage, means_all
from mario.envs.task import Replay
from mario.training.run_files import RunFiles

if TYPE_CHECKING:
    from mario.evaluation.episodes import Entrant
    from mario.evaluation.results import EvalResult


@dataclass(frozen=True)
class PlayingOptions(Emulating):
    """What `eval` and `watch` share."""

    checkpoint: Positional[Annotated[Path | None, arg(metavar="CHECKPOINT")]] = None
    """A file, a folder of runs, or hf://USER/REPO. By default your own run of the target, or else
    the shipped policy."""
    target: str | None = None
    """As for train; all plays each stage, and a set such as gen:0..199 each of its levels. By
    default the checkpoint's, or 1-1. With a folder of stages' policies, game is played by each in
    turn."""
    out: Path = Path("checkpoints")
    """Where to look for your own run."""
    protocol: Literal["fixed", "delayed", "sticky", "varied", "hard"] | None = None
    """delayed adds 0 to 30 idle frames at the start; sticky also makes buttons late. varied
    draws Mario's power, the game's luck and a longer delay; hard is that with late buttons. By
    default fixed; varied for one network, and delayed for Atari."""
    power: Literal["small", "big", "fire"] | None = None
    """Mario's, as a stage begins. By default small, or any under varied and hard."""
    episodes: OptionalCount = None
    """For each stage. By default 10, or 1 where all would be the same. watch has no limit."""
    seed: int = 0
    """Decides the protocol's noise and the sampled actions."""
    device: Device = "auto"
    """auto takes CUDA, then MPS, then the CPU."""
    overlay: bool = False
    """Show the buttons, the actions' probabilities, the value and what the network sees."""

    @property
    def which(self) -> str | None:
        """The target, with `all` spelt one way."""
        return "all" if means_all(self.target) else self.target


@dataclass(frozen=True)
class EvalOptions(PlayingOptions):
    sample: bool = False
    """Draw actions from the policy, instead of taking the likeliest."""
    video: Path | None = None
    """An .mp4 or .gif file. By default videos/mario_1_1.mp4, for stage 1-1."""
    no_video: bool = False
    """Record nothing."""
    strip: Path | None = None
    """A .png file, for a picture of the level with each episode's path and end."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_folder(self.out)
        if self.no_video and self.video is not None:
            raise MarioError("--video records and --no-video does not. Give only one.")
        require_video_name(self.video)
        if self.strip is not None:
            require_choice("picture format", Path(self.strip).suffix.lower(), (".png",))


def play(options: EvalOptions) -> "EvalResult":
    from mario.agent import checkpoint
    from mario.evaluation import strip
    from mario.evaluation.episodes import Evaluator
    from mario.recipes import finding

    path = source(options)
    agents = finding.entrants(path, options.which, options.emulation, options.device)
    task, settings = agents[0].task, agents[0].env_settings(options.protocol, options.power)
    name, stem = task.name, task.file_stem
    if len(agents) > 1 and any(is_level(agent.task.name) for agent in agents):
        name, stem = f"{len(agents)} levels", "mario_levels"
    elif len(agents) > 1:
        name, stem = f"{len(agents)} stages", "mario_all"
    if options.power is not None and (task.family != "mario" or task.name == "game"):
        raise MarioError(f"--power is for stages of Mario, not {name}.")
    if options.overlay and path.is_dir() and task.name == "game":
        raise MarioError(f"--overlay shows one network, and {path} has a policy for each stage.")
    if options.strip is not None:
        if not is_stage(name):
            raise MarioError(f"--strip draws one stage of Mario, not {name}.")
        require_writable(Path(options.strip))
    video = (
        None if options.no_video else require_writable(Path(options.video or f"videos/{stem}.mp4"))
    )

    shipped = " (the shipped policy)" if path.parent in finding.SHIPPED_FOLDERS else ""
    style = "sampled" if options.sample else "greedy"
    say(f"Playing {path}{shipped} on {name}: {settings.protocol}, {style}.")
    all_alike = task.deterministic and settings.protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    with closing(Evaluator(*agents, power=options.power)) as evaluator:
        result = evaluator.evaluate(settings.protocol, episodes, seed, options.sample)

    if options.strip is not None:
        stored = checkpoint.read(path)
        route = stored.guidance.route if stored.settings.target == name else []
        strip.draw(task, settings, options.emulation, result, route, Path(options.strip))
        say(f"Strip: {options.strip}")
    if video is not None:
        best = max(result.episodes, key=lambda each: (each.cleared, each.stage or "", each.score))
        agent = next(each for each in agents if each.task.name == best.target)
        video = _film(agent, options, settings.protocol, best.replay, video)
    return replace(result, checkpoint=path, video=video)


def source(options: PlayingOptions) -> Path:
    """The checkpoint that is to play, or the folder whose policies play a stage each."""
    from mario.recipes import finding

    target = options.which
    named = None if options.checkpoint is None else localised(Path(options.checkpoint))
    if named is not None and not named.is_dir():
        return named
    folder = named or Path(options.out)
    if target != "all":
        own = RunFiles(folder, find_tasks(target or "1-1"))
        if own.target != "game" or own.existing():
            return finding.find_checkpoint(folder, target or "1-1")
    return finding.for_every_stage(folder, named is not None)


def _film(
    agent: "Entrant", options: EvalOptions, protocol: str, replay: Replay, path: Path
) -> Path | None:
    from mario.agent.agent import Agent
    from mario.evaluation import video

    settings = agent.env_settings(protocol, options.power)
    if options.overlay and isinstance(agent, Agent):
        from mario.evaluation.films import film_of

        film = film_of(agent, settings, replay.seed, replay.actions, with_overlay=True)
    else:
        film = agent.task.film(settings, agent.emulation, replay)
    if film:
        video.write(film, path)
        return path
    say(f"{agent.task.name} has no rgb_array render mode, so there is no video.")
    return None
