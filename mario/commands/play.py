"""`mario play`: play a stage yourself, and perhaps record it as a route."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional, arg

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.window import Window
from mario.commands.options import Emulating
from mario.envs.smb.sets import TargetSet
from mario.search import route


@dataclass(frozen=True)
class PlayOptions(Emulating):
    stage: Positional[Annotated[str, arg(metavar="STAGE")]] = "1-1"
    """From 1-1 to 8-4, lost:1-1 to lost:4-4, or a level: gen:7 or FILE.txt. Of a set, such as
    generated, one is drawn."""
    record: Annotated[Path | None, arg(metavar="FILE")] = None
    """Stop at the first clear, and save it as a route for `mario train --route`."""
    out: Path = Path("checkpoints")
    """Where to look for your own run, to hand over to. If this folder has none, it is the shipped
    policy. Any other folder must have one."""
    mute: bool = False
    """Begin without sound. M turns it on and off."""


def play(options: PlayOptions) -> None:
    target = TargetSet.parse(options.stage).draw(np.random.default_rng())
    if target.whole_game:
        raise MarioError("mario play takes one stage, from 1-1 to 8-4, or a level.")
    record = options.record and route.require_room(options.record)
    with closing(Window("mario play", options.mute)) as window:
        from mario.agent.agent import Agent
        from mario.commands.choice import choose
        from mario.evaluation.hands_on import HandsOn
        from mario.evaluation.playback import Closed
        from mario.recipes import finding

        path = choose(None, str(target), options.out).path
        (agent,) = finding.entrants(path, str(target), options.emulation, "cpu")
        assert isinstance(agent, Agent)
        say(f"Playing {target}. Tab hands over to {path}.")
        session = HandsOn(agent, window)
        with suppress(Closed):
            while not ((cleared := session.attempt()) and record):
                pass
            route.write(cleared, record)
            say(
                f"Saved a route of {len(cleared.actions)} steps. Learn from it with: mario train "
                f"{target} --route {record}"
            )
            return
        unsaved = " There was no clear, so no route was saved." if record else ""
        say(f"Stopped at x {session.x}.{unsaved}")
