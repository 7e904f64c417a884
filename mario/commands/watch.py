"""`mario watch`: an agent playing in a window."""

import itertools
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.window import Window
from mario.commands.evaluate import PlayingOptions

if TYPE_CHECKING:
    from mario.commands.choice import Choice
    from mario.evaluation.playback import Playback


def watch(options: PlayingOptions) -> None:
    with closing(Window("mario watch", options.mute)) as window:
        from mario.evaluation.playback import Closed, Playback

        with suppress(Closed):
            _watch(options, Playback(window))


def _watch(options: PlayingOptions, playback: "Playback") -> None:
    from mario.agent import checkpoint
    from mario.agent.agent import Agent
    from mario.commands.credit import credit
    from mario.evaluation.films import film_of
    from mario.recipes import finding

    first_seed = seeds.derive(seeds.Use.EVALUATION, options.seed)
    for episode in range(options.episodes) if options.episodes else itertools.count():
        choice = _newest(options)
        path = choice.path
        agents = finding.entrants(path, choice.target, options.emulation, options.device)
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
        playing = f"{agent.task.name}, {settings.protocol}"
        step = f" at step {checkpoint.read(path).counters.steps:,}" if path.is_file() else ""
        lines = [f"{path.name}{step}: {playing}"]
        say(f"Episode {episode + 1}: {credit(choice).policy}: {playing}")
        for frame in film.frames:
            playback.show(frame, film.fps, lines, film.sound())
            playback.wait(lambda: (frame, lines))  # noqa: B023


def _newest(options: PlayingOptions) -> "Choice":
    """What `eval` would play, except that a run's latest weights come before its clear."""
    from mario.commands.choice import USUAL_FOLDER, choose
    from mario.recipes import finding

    choice = choose(options.checkpoint, options.target, options.out)
    if choice.path == USUAL_FOLDER != options.checkpoint and choice.is_of_the_game:
        # Stages' own policies can't be shown as one player of a game.
        return replace(choice, path=finding.shipped_network())
    latest = choice.path.parent / choice.path.name.replace("_clear.pt", ".pt")
    return replace(choice, path=latest) if latest.exists() and not choice.named else choice
