"""`mario eval`: find a checkpoint, evaluate it, and film its best episode."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from mario import checkpoint, seeds
from mario.agent import Agent
from mario.envs.rom import FRAMES_PER_SECOND
from mario.envs.targets import Target
from mario.envs.vector import MarioVectorEnv
from mario.errors import MarioError
from mario.evaluation import Episode, EvalResult, evaluate
from mario.options import EvalOptions
from mario.report import video
from mario.report.console import say
from mario.run import RunFiles

PACKAGE = Path(__file__).parent
SHIPPED_FOLDERS = (PACKAGE / "shipped", PACKAGE.parent / "checkpoints" / "shipped")  # wheel, clone
# The film runs on, with no buttons held, so that the ending can be seen.
FRAMES_AFTER_CLEAR, FRAMES_AFTER_FAILURE = 4 * FRAMES_PER_SECOND, FRAMES_PER_SECOND


def play(options: EvalOptions) -> EvalResult:
    path = options.checkpoint or find_checkpoint(Path(options.out), options.target or "1-1")
    stored = checkpoint.read(path)
    target = Target.parse(options.target or stored.settings.target)
    stored = replace(stored, settings=replace(stored.settings, target=str(target)))
    agent = Agent.restore(stored, options.emulation, options.device)
    film = None
    if not options.no_video:
        film = video.prepare(Path(options.video or f"videos/{target.file_stem}.mp4"))

    shipped = " (the shipped policy)" if path.parent in SHIPPED_FOLDERS else ""
    style = "sampled" if options.sample else "greedy"
    say(f"Playing {path}{shipped} on {target}: {options.protocol}, {style}, {options.emulator}.")
    all_alike = options.protocol == "fixed" and not options.sample
    episodes = options.episodes or (1 if all_alike else 10)
    seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    result = evaluate(agent, options.protocol, episodes, seed, options.sample)

    if film is not None:
        best = max(result.episodes, key=lambda episode: (episode.cleared, episode.score))
        record(agent, options.protocol, best, film)
    return replace(result, checkpoint=path, video=film)


def find_checkpoint(out: Path, target_name: str) -> Path:
    target = Target.parse(target_name)
    own = RunFiles(out, target)
    shipped = [folder / own.latest.name for folder in SHIPPED_FOLDERS]
    for path in (own.clear, own.latest, *shipped):
        if path.exists():
            return path
    raise MarioError(
        f"There is no checkpoint for {target} in {out}, and none is shipped. "
        f"Get one with `make train STAGE={target}` or `mario train {target}`."
    )


def record(agent: Agent, protocol: str, episode: Episode, path: Path) -> None:
    """Play an episode again from its seed and actions, filming every emulated frame."""
    env = agent.build_env(1, protocol, autoreset=False)
    with closing(env), video.recording(path, FRAMES_PER_SECOND) as add_frame:
        assert isinstance(env.unwrapped, MarioVectorEnv)
        game = env.unwrapped.game
        game.on_frame = lambda: add_frame(game.console.rgb()[0])
        env.reset(seed=episode.seed)
        for action in episode.actions:
            env.step(np.array([action]))
        game.idle(0, FRAMES_AFTER_CLEAR if episode.cleared else FRAMES_AFTER_FAILURE)
