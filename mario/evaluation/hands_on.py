"""A stage played from the keyboard or a gamepad, with an agent to hand over to."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from mario.agent.agent import NEVER, Agent
from mario.base.window import Window
from mario.envs.smb.actions import ACTION_SETS, ALL_ACTIONS, nearest_action
from mario.envs.smb.vector import MarioVectorEnv
from mario.evaluation.keys import Keys
from mario.evaluation.playback import Playback
from mario.nes.sound import Listener
from mario.search.route import Route

KEYS = "Arrows: move    X: jump    Z: run    Tab: hand over    R: restart"


class HandsOn:
    """The buttons change once a step, as a policy's do, so that the play makes a route."""

    def __init__(self, agent: Agent, window: Window) -> None:
        self._agent, self._playback = agent, Playback(window, self._on_key)
        self._keys = Keys()
        self._agents_turn = self._restart = False
        self.x = 0

    def attempt(self) -> Route | None:
        """One life. Returns its actions if it cleared the stage."""
        agent, theirs = self._agent, self._agent.settings.env
        settings = replace(agent.env_settings("fixed"), actions=ALL_ACTIONS, stall_frames=NEVER)
        with closing(agent.task.make_env(settings, agent.emulation, 1, one_episode=True)) as env:
            observation, _ = env.reset()
            assert isinstance(env.unwrapped, MarioVectorEnv)
            game, fps = env.unwrapped.game, env.metadata["render_fps"]
            player = agent.player(env, None)
            listener = Listener(game.console, 0, fps)
            game.on_frame = lambda: self._playback.show(
                game.console.rgb()[0], fps, self._lines(), listener.last_frame()
            )
            # The agent follows every step, with the player's buttons as the nearest of its own.
            as_its_own = np.array(
                [nearest_action(b, theirs.actions) for b in ACTION_SETS[ALL_ACTIONS]]
            )
            actions, self._restart = list[int](), False
            while not (game.ends or self._restart):
                self._playback.wait(lambda: (game.console.rgb()[0], self._lines()))
                seen = observation | {"previous_action": as_its_own[observation["previous_action"]]}
                advised = ACTION_SETS[theirs.actions][player.act(seen)[0]]
                pressed = self._keys.buttons()
                buttons = advised if self._agents_turn else pressed
                actions.append(nearest_action(buttons, ALL_ACTIONS))
                observation, *_, info = env.step(np.array(actions[-1:]))
                self.x = int(info["x_pos"][0])
            cleared = game.ends.get(0) == "clear"
            game.idle(0, fps * bool(game.ends))  # so that the ending can be seen
        return (
            Route(agent.task.name, tuple(actions), ALL_ACTIONS, settings.skip) if cleared else None
        )

    def _lines(self) -> list[str]:
        return [f"{'The agent plays' if self._agents_turn else 'You play'}, at x {self.x}.", KEYS]

    def _on_key(self, key: str, down: bool) -> None:
        self._keys.note(key, down)
        if down:
            self._agents_turn ^= key == "tab"
            self._restart |= key == "r"
