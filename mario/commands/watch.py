"""`mario watch`: an agent playing in a window."""

import itertools
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.window import Window
from mario.commands.evaluate import PlayingOptions, source

if TYPE_CHECKING:
    from mario.evaluation.playback import Playback


def watch(options: PlayingOptions) -> None:
    with closing(Window("mario watch")) as window:
        from mario.evaluation.playback import Closed, Playback

        with suppress(Closed):
            _watch(options, Playback(window))


def _watch(options: PlayingOptions, playback: "Playback") -> None:
    from mario.agent import checkpoint
    from mario.agent.agent import Agent
    from mario.evaluation.films import film_of
    from mario.recipes import finding

    first_seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    for episode in range(options.episodes) if options.episodes else itertools.count():
        path = _newest(options)
        agents = finding.entrants(path, options.which, options.emulation, options.device)
        agent = agents[episode % len(agents)]
        if not isinstance(agent, Agent):
            raise MarioError(
                f"{path} has a policy for each stage. Watch one of them, or one network."
            )
        settings = agent.env_settings(options.protocol, options.power)
        film = film_of(agent, settings, first_seed + episode, with_overlay=options.overlay)
        if film is None:
            raise MarioError(
                f"{agent.task.name} has no rgb_array render mode, so it can't be shown."
            )
        step = f" at step {checkpoint.read(path).counters.steps:,}" if path.is_file() else ""
        lines = [f"{path.name}{step}: {agent.task.name}, {settings.protocol}"]
        say(f"Episode {episode + 1}: {lines[0]}")
        for frame in film.frames:
            playback.show(frame, film.fps, lines)
            playback.wait(lambda: (frame, lines))  # noqa: B023


def _newest(options: PlayingOptions) -> Path:
    """What `eval` would play, except that a run's latest weights come before its clear."""
    from mario.recipes import finding

    path, named = source(options), options.checkpoint
    if path.is_dir():  # stages' own policies can't be shown as one player of a game
        return finding.shipped_network() if named is None and options.which != "all" else path
    latest = path.with_name(path.name.replace("_clear.pt", ".pt"))
    return latest if latest.exists() and (named is None or Path(named).is_dir()) else path
