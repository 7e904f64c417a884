"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal

from tyro.conf import Positional, arg

from mario.base import seeds
from mario.base.console import Display, duration, say
from mario.base.errors import MarioError, require_choice
from mario.base.files import require_writable
from mario.commands.options import (
    Describing,
    Device,
    Emulating,
    OptionalCount,
    require_folder,
    require_video_name,
)
from mario.envs.smb.targets import is_level, is_stage
from mario.envs.task import Replay
from mario.evaluation.edit import UNEDITED, Edit, parse_trim

if TYPE_CHECKING:
    from mario.evaluation.episodes import Entrant
    from mario.evaluation.results import Episode, EvalResult

VIDEOS = Path("videos")
MOST_NAMED = 4  # targets that a result names one by one
QUIET_SECONDS = 3  # of writing a video, before its progress is shown


@dataclass(frozen=True)
class PlayingOptions(Emulating, Describing):
    """What `eval` and `watch` share."""

    checkpoint: Positional[Annotated[Path | None, arg(metavar="CHECKPOINT|TARGET")]] = None
    """A file, a folder of runs, hf://USER/REPO, or a target such as 1-2. By default your own run of
    the target, or else the shipped policy."""
    target: str | None = None
    """As for train; all plays each stage, and a set such as gen:0..199 each of its levels. By
    default the checkpoint's, or 1-1. With a folder of stages' policies, game is played by each in
    turn."""
    out: Path = Path("checkpoints")
    """Where to look for your own run. With another folder than this, a shipped policy never stands
    in for it."""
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
    """auto takes the CPU, where a policy plays fastest."""
    overlay: bool = False
    """Show the buttons, the actions' probabilities, the value and what the network sees."""
    mute: bool = False
    """Leave out the game's sound. In a window, M turns it on and off."""

    def __post_init__(self) -> None:
        self._join_game_to("checkpoint" if self.target is None else "target")
        super().__post_init__()


@dataclass(frozen=True)
class EvalOptions(PlayingOptions):
    sample: bool = False
    """Draw actions from the policy, instead of taking the likeliest."""
    video: Path | None = None
    """An .mp4 or .gif file. By default videos/mario_1_1.mp4, for stage 1-1."""
    no_video: bool = False
    """Record nothing."""
    scale: OptionalCount = None
    """Enlarge the video N times, from 1 to 8, with no blur. By default a small .mp4 is doubled."""
    speed: float = 1
    """Play the video so many times as fast, from 0.25 to 64. Its sound keeps its pitch."""
    trim: Annotated[str | None, arg(metavar="FROM..TO")] = None
    """Keep only these seconds of the episode: 5..20, 1:30.. or ..10. They count before --speed."""
    strip: Path | None = None
    """A .png file, for a picture of the level with each episode's path and end."""
    dataset: Annotated[str | None, arg(metavar="ID")] = None
    """Also write the episodes as a Minari dataset, such as mario/1-1/expert-v0."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_folder(self.out)
        if self.no_video and self.video is not None:
            raise MarioError("--video records and --no-video does not. Give only one.")
        require_video_name(self.video)
        if replace(self.edit, mute=False) != UNEDITED and self.no_video:
            raise MarioError("--scale, --speed and --trim are for a video. Leave out --no-video.")
        if self.strip is not None:
            require_choice("picture format", Path(self.strip).suffix.lower(), (".png",))

    @property
    def edit(self) -> Edit:
        start, end = parse_trim(self.trim)
        return Edit(self.scale, self.speed, start, end, self.mute)


def play(options: EvalOptions) -> "EvalResult":
    from mario.commands.choice import choose
    from mario.commands.credit import credit
    from mario.evaluation import dataset
    from mario.evaluation.episodes import Evaluator
    from mario.recipes import finding

    choice = choose(options.checkpoint, options.target, options.out)
    agents = finding.entrants(choice.path, choice.target, options.emulation, options.device)
    task, whose = agents[0].task, credit(choice)
    protocol = agents[0].env_settings(options.protocol, options.power).protocol
    name, stem = _name_and_stem(agents)
    _refuse_misfits(options, agents[0], name)
    if options.strip is not None:
        require_writable(options.strip)
    if options.dataset is not None:
        dataset.require_possible(options.dataset, agents, protocol)
    video = None if options.no_video else require_writable(options.video or VIDEOS / f"{stem}.mp4")

    style = "sampled" if options.sample else "greedy"
    say(f"Playing {whose.policy} on {name}: {protocol}, {style}.")
    all_alike = task.deterministic and protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    with closing(Evaluator(*agents, power=options.power)) as evaluator:
        result = evaluator.evaluate(protocol, episodes, seed, options.sample)
    result = replace(
        result,
        checkpoint=choice.path,
        policy=whose.policy,
        shipped=whose.shipped,
        target=name,
        protocol=protocol,
    )

    if options.dataset is not None:
        judged = agents[0].env_settings(protocol, options.power), options.emulation
        about = f"{whose.for_video}: {PurePath(name).name}, {protocol}, {style}"
        say(f"Dataset: {dataset.write(options.dataset, result.episodes, *judged, about)}")
    if options.strip is not None:
        _draw_strip(agents[0], options, result, choice.path, options.strip)
    if video is not None:
        best = max(result.episodes, key=lambda each: (each.cleared, each.stage or "", each.score))
        agent = next(each for each in agents if each.task.name == best.target)
        comment = f"{whose.for_video}: {PurePath(best.target).name}, {protocol}, {style}"
        video = _film(agent, options, protocol, best, video, comment)
    return replace(result, video=video)


def _name_and_stem(agents: "list[Entrant]") -> tuple[str, str]:
    """What is played, in words and for its video's name."""
    names = [agent.task.name for agent in agents]
    if len(names) == 1:
        return names[0], agents[0].task.file_stem
    kind, stem = (
        ("levels", "mario_levels") if any(map(is_level, names)) else ("stages", "mario_all")
    )
    return ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names)} {kind}", stem


def _refuse_misfits(options: EvalOptions, agent: "Entrant", name: str) -> None:
    """Flags that make no sense for what is played."""
    from mario.evaluation.per_stage import PerStageAgent

    if options.power is not None and (agent.task.family != "mario" or name == "game"):
        raise MarioError(f"--power is for stages of Mario, not {name}.")
    if options.overlay and isinstance(agent, PerStageAgent):
        raise MarioError("--overlay shows one network, and this game has a policy for each stage.")
    if options.strip is not None and not (name == agent.task.name and is_stage(name)):
        raise MarioError(f"--strip draws one stage of Mario, not {name}.")


def _draw_strip(
    agent: "Entrant", options: EvalOptions, result: "EvalResult", policy: Path, path: Path
) -> None:
    from mario.agent import checkpoint
    from mario.evaluation import strip
    from mario.recipes.guidance import route_of

    stored = checkpoint.read(policy)
    route = route_of(stored) if stored.settings.target == agent.task.name else []
    settings = agent.env_settings(options.protocol, options.power)
    strip.draw(agent.task, settings, options.emulation, result, route, path)
    say(f"Strip: {path}")


def _film(
    agent: "Entrant",
    options: EvalOptions,
    protocol: str,
    episode: "Episode",
    path: Path,
    comment: str,
) -> Path | None:
    from mario.agent.agent import Agent
    from mario.evaluation import video
    from mario.evaluation.films import film_of

    settings = agent.env_settings(protocol, options.power)
    replay, edit = episode.replay, options.edit
    filmed = min(edit.end / episode.seconds, 1) if episode.seconds else 1  # the share of its steps
    with closing(Display()) as display:
        actions = _shown(replay.actions, filmed * episode.steps, display)
        if options.overlay and isinstance(agent, Agent):
            film = film_of(agent, settings, replay.seed, actions, with_overlay=True)
        else:
            film = agent.task.film(settings, agent.emulation, Replay(replay.seed, actions))
        if film is None:
            say(f"{agent.task.name} has no rgb_array render mode, so there is no video.")
            return None
        video.write(film, path, comment, edit)
    return path


def _shown(actions: Iterable[Any], expected: float, display: Display) -> Iterator[Any]:
    """A film's actions. If it takes a while to write, its progress is shown as they are taken."""
    began = time.monotonic()
    for number, action in enumerate(actions, 1):
        if (seconds := time.monotonic() - began) >= QUIET_SECONDS:
            share = min(number / expected, 1)
            display.show(
                {"video": f"{share:.0%}", "left": duration(seconds / share - seconds)}, share
            )
        yield action
