"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

from dataclasses import replace
from pathlib import Path

from mario import checkpoint, seeds
from mario.agent import Agent
from mario.checkpoint import Checkpoint
from mario.envs.make import find_task, find_tasks
from mario.envs.mario_task import MarioTask
from mario.envs.survey import survey
from mario.envs.targets import STAGES
from mario.envs.task import EnvSettings, Replay
from mario.errors import MarioError
from mario.evaluation import EvalResult, evaluate
from mario.files import require_writable
from mario.options import EvalOptions
from mario.report import video
from mario.report.console import say
from mario.report.strip import draw_strip
from mario.run import RunFiles
from mario.sharing.hub import localised
from mario.team import Team

PACKAGE = Path(__file__).parent
SHIPPED_FOLDERS = (PACKAGE / "shipped", PACKAGE.parent / "checkpoints" / "shipped")  # wheel, clone
MOST_PATHS = 200  # in a strip


def play(options: EvalOptions) -> EvalResult:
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
    all_alike = task.has_flag and settings.protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    result = evaluate(agent, settings.protocol, episodes, seed, options.sample)

    if options.strip is not None:
        _draw(agent, settings, result, route, Path(options.strip))
    if film_path is not None:
        best = max(result.episodes, key=lambda each: (each.cleared, each.stage or "", each.score))
        if film := task.film(settings, agent.emulation, best.replay):
            video.write(film, film_path)
        else:
            say(f"{task.name} has no rgb_array render mode, so there is no video.")
            film_path = None
    return replace(result, checkpoint=path, video=film_path)


def find_checkpoint(out: Path, target: str) -> Path:
    own = RunFiles(out, find_tasks(target))
    shipped = [folder / own.latest.name for folder in SHIPPED_FOLDERS]
    for path in (own.clear, own.latest, *shipped):
        if path.exists():
            return path
    raise MarioError(
        f"There is no checkpoint for {own.target} in {out}, and none is shipped. "
        f"Get one with `make train STAGE={own.target}` or `mario train {own.target}`."
    )


def _entrant(options: EvalOptions) -> tuple[Path, Agent | Team, list[int]]:
    """What is to play, the file or folder that it is from, and its route if it has one."""
    named = None if options.checkpoint is None else localised(Path(options.checkpoint))
    target = options.target or "1-1"
    if named is None or named.is_dir():
        folder = named or Path(options.out)
        own = RunFiles(folder, find_tasks(target))
        if own.target == "game" and not (own.clear.exists() or own.latest.exists()):
            return folder, _team(folder, options), []
        named = find_checkpoint(folder, target)
    stored = _aimed(checkpoint.read(named), options.target)
    return named, Agent.restore(stored, options.emulation, options.device), stored.guidance.route


def _team(folder: Path, options: EvalOptions) -> Team:
    paths = {stage: find_checkpoint(folder, stage) for stage in STAGES}
    if lacking := [stage for stage, path in paths.items() if path.parent != folder]:
        which = "every stage" if len(lacking) == len(STAGES) else ", ".join(lacking)
        say(f"{folder} has no run of its own for {which}, so the shipped policies play those.")
    stored = {stage: _aimed(checkpoint.read(path), stage) for stage, path in paths.items()}
    return Team({s: Agent.restore(c, options.emulation, options.device) for s, c in stored.items()})


def _aimed(stored: Checkpoint, target: str | None) -> Checkpoint:
    """A curriculum's name only finds its run, which plays the lesson that it had reached."""
    if target is None or "," in target or find_task(target).name == stored.settings.target:
        return stored
    settings = replace(stored.settings, target=find_task(target).name)
    return Checkpoint(settings, stored.weights, source=stored.source)


def _draw(
    agent: Agent | Team, settings: EnvSettings, result: EvalResult, route: list[int], path: Path
) -> None:
    assert isinstance(agent.task, MarioTask)
    drawn = result.episodes[:MOST_PATHS]
    replays = [(settings, episode.replay) for episode in drawn]
    replays.append((replace(settings, protocol="fixed"), Replay(0, route)))  # to show all the level
    title = f"{agent.task.name}, {settings.protocol}: {len(drawn)} episodes"
    draw_strip(survey(agent.task, agent.emulation, replays), [e.end for e in drawn], title, path)
    say(f"Strip: {path}")
