"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

from dataclasses import replace
from pathlib import Path

from mario import checkpoint, seeds
from mario.agent import Agent
from mario.checkpoint import Checkpoint
from mario.envs.make import find_task, find_tasks
from mario.errors import MarioError
from mario.evaluation import EvalResult, evaluate
from mario.files import require_writable
from mario.options import EvalOptions
from mario.report import video
from mario.report.console import say
from mario.run import RunFiles

PACKAGE = Path(__file__).parent
SHIPPED_FOLDERS = (PACKAGE / "shipped", PACKAGE.parent / "checkpoints" / "shipped")  # wheel, clone


def play(options: EvalOptions) -> EvalResult:
    path = options.checkpoint or find_checkpoint(Path(options.out), options.target or "1-1")
    agent = Agent.restore(
        _aimed(checkpoint.read(path), options.target), options.emulation, options.device
    )
    task, settings = agent.task, agent.env_settings(options.protocol)
    film_path = None
    if not options.no_video:
        film_path = require_writable(Path(options.video or f"videos/{task.file_stem}.mp4"))

    shipped = " (the shipped policy)" if path.parent in SHIPPED_FOLDERS else ""
    style = "sampled" if options.sample else "greedy"
    say(f"Playing {path}{shipped} on {task.name}: {settings.protocol}, {style}.")
    all_alike = task.has_flag and settings.protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    result = evaluate(agent, settings.protocol, episodes, seed, options.sample)

    if film_path is not None:
        best = max(result.episodes, key=lambda episode: (episode.cleared, episode.score))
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


def _aimed(stored: Checkpoint, target: str | None) -> Checkpoint:
    """A curriculum's name only finds its run, which plays the lesson that it had reached."""
    if target is None or "," in target:
        return stored
    return replace(stored, settings=replace(stored.settings, target=find_task(target).name))
