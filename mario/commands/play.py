"""`mario play`: play a stage or any game yourself, and perhaps record it as a route."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from tyro.conf import Positional, arg

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.shell import command_line
from mario.base.window import Window
from mario.commands.options import Describing, Emulating
from mario.envs.make import find_course
from mario.envs.nes.task import NesTask, names_a_rom
from mario.envs.smb.sets import TargetSet
from mario.search import route

if TYPE_CHECKING:
    from mario.agent.agent import Agent


@dataclass(frozen=True)
class PlayOptions(Emulating, Describing):
    stage: Positional[Annotated[str, arg(metavar="STAGE|GAME.nes")]] = "1-1"
    """From 1-1 to 8-4, lost:1-1 to lost:4-4, or a level: gen:7 or FILE.txt. Of a set, such as
    generated, one is drawn. In GAME.nes, you can save start states and list what RAM did."""
    record: Annotated[Path | None, arg(metavar="FILE")] = None
    """Stop at the first clear, and save it as a route for `mario train --route`."""
    out: Path = Path("checkpoints")
    """Where to look for your own run, to hand over to. If this folder has none, it is the shipped
    policy. Any other folder must have one."""
    mute: bool = False
    """Begin without sound. M turns it on and off."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._join_game_to("stage")


def play(options: PlayOptions) -> None:
    if names_a_rom(options.stage):
        _play_any_game(NesTask(options.stage.strip()), options)
    else:
        _play_mario(options)


def _play_any_game(task: NesTask, options: PlayOptions) -> None:
    from mario.evaluation.free_play import FreePlay
    from mario.evaluation.playback import Closed
    from mario.training.run_files import RunFiles

    task.course(options.emulation, 1)  # a bad file is refused before a window opens
    if options.record:
        find_course(task.name)
        route.require_room(options.record)
    with closing(Window("mario play", options.mute)) as window:
        path = RunFiles(options.out, [task]).existing()
        agent = _agent(path, task.name, options) if path else None
        say(f"Playing {task.name}." + (f" Tab hands over to {path}." if path else ""))
        session = FreePlay(task, options.emulation, agent, window)
        try:
            if options.record:
                _save(session.record(), options.record)
            else:
                session.play()
        except Closed:
            print(session.changes.describe())
            if options.record:
                say("There was no clear, so no route was saved.")


def _agent(path: Path, target: str, options: PlayOptions) -> "Agent":
    from mario.agent.agent import Agent
    from mario.recipes import finding

    (agent,) = finding.entrants(path, target, options.emulation, "cpu")
    assert isinstance(agent, Agent)
    return agent


def _save(cleared: route.Route, path: Path) -> None:
    route.write(cleared, path)
    command = command_line(["mario", "train", cleared.stage, "--route", str(path)])
    say(f"Saved a route of {len(cleared.actions)} steps. Learn from it with: {command}")


def _play_mario(options: PlayOptions) -> None:
    target = TargetSet.parse(options.stage).draw(np.random.default_rng())
    if target.whole_game:
        raise MarioError("mario play takes one stage, from 1-1 to 8-4, or a level.")
    record = options.record and route.require_room(options.record)
    with closing(Window("mario play", options.mute)) as window:
        from mario.commands.choice import choose
        from mario.evaluation.hands_on import HandsOn
        from mario.evaluation.playback import Closed

        path = choose(None, str(target), options.out).path
        agent = _agent(path, str(target), options)
        say(f"Playing {target}. Tab hands over to {path}.")
        session = HandsOn(agent, window)
        with suppress(Closed):
            while not ((cleared := session.attempt()) and record):
                pass
            _save(cleared, record)
            return
        unsaved = " There was no clear, so no route was saved." if record else ""
        say(f"Stopped at x {session.x}.{unsaved}")
