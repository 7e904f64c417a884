"""Any NES game played by hand: to find what its RAM means, save a start, or record a route."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import VectorEnv

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.base.window import Window
from mario.envs.course import End
from mario.envs.nes.task import OWN_ACTIONS, NesTask
from mario.envs.nes.vector import FRAMES_PER_SECOND, NesVectorEnv
from mario.envs.pads import nearest_of
from mario.envs.task import Emulation, EnvSettings
from mario.evaluation.keys import Keys
from mario.evaluation.playback import Playback
from mario.nes.ram_changes import RamChanges
from mario.nes.sound import Listener
from mario.search.route import Route

if TYPE_CHECKING:
    from mario.agent.agent import Agent

PAD = "Arrows    X: A    Z: B    Enter: start    right Shift: select"
KEYS = "S: save a start    L: list RAM    R: restart"
VARIABLES_SHOWN = 5


class FreePlay:
    """The game's rules are shown, but don't stop it: the next stage is a start worth saving."""

    def __init__(
        self, task: NesTask, emulation: Emulation, agent: "Agent | None", window: Window
    ) -> None:
        self._task, self._agent = task, agent
        self._playback, self._keys = Playback(window, self._on_key), Keys()
        if agent is None:
            settings = EnvSettings(actions=OWN_ACTIONS, reward="standard")
            self._env: VectorEnv = task.emulators(settings, emulation, 1, autoreset=False)
        else:
            settings = agent.env_settings("fixed")
            self._env = task.make_env(settings, emulation, 1, one_episode=True)
        assert isinstance(self._env.unwrapped, NesVectorEnv)
        self._emulators, self._skip = self._env.unwrapped, settings.skip
        self._game = self._emulators.game
        self._game.on_frame, self._start = self._show, self._game.start
        self._listener = Listener(self._game.console, 0, FRAMES_PER_SECOND)
        self._seen: Any = None  # by the agent, while it plays
        self._new_turn = False
        self._restart()

    def play(self) -> None:
        """Until the window is closed. Any buttons may be held, and may change on any frame."""
        while True:
            self._playback.wait(self._redraw)
            if self._seen is None:
                self._game.play(np.full((1, 1), self._keys.buttons(), np.uint8))
            else:
                self._agents_step()
            if (end := self._game.ends.pop(0, None)) in (End.CLEAR, End.DEATH):
                self._news = f"An episode would end here, as a {end}."

    def record(self) -> Route:
        """Until a clear. The buttons are the nearest action's, and change once a step."""
        choices = self._game.description.actions
        while (end := self._game.ends.get(0)) is not End.CLEAR:
            if end is End.DEATH:
                self._restart()
            self._game.ends.clear()
            self._playback.wait(self._redraw)
            if self._seen is None:
                action = nearest_of(self._keys.buttons(), choices)
                self._game.play(np.full((1, self._skip), choices[action], np.uint8))
            else:
                action = self._agents_step()
            self._actions.append(action)
        return Route(self._task.name, tuple(self._actions), OWN_ACTIONS, self._skip)

    def _agents_step(self) -> int:
        assert self._agent is not None
        action = self._agent.act(self._seen, first=np.array([self._new_turn]))
        (self._seen, *_), self._new_turn = self._env.step(action), False
        return action.item()

    def _restart(self) -> None:
        self._emulators.restore(0, (self._start, 0))
        self.changes, self._actions = RamChanges(self._game.console), list[int]()
        self._seen, self._news = None, "You play."

    def _hand_over(self) -> None:
        """The agent begins an episode from here, or gives the game back."""
        self._game.start, self._new_turn = self._game.console.save(0), True
        self._seen = self._env.reset()[0] if self._seen is None else None
        self._news = "You play." if self._seen is None else "The agent plays."

    def _save_a_start(self) -> None:
        names = (Path(f"{self._emulators.rom.path.stem}-{number}.state") for number in count(1))
        path = next(name for name in names if not name.exists())
        self._emulators.restore(0, self._emulators.save(0))  # so that its episode begins here
        try:
            with replacing(path) as temporary:
                temporary.write_bytes(self._emulators.clone_state(0).to_bytes())
        except MarioError as error:  # which must not cost the player the game so far
            self._news = str(error)
            say(self._news)
        else:
            self._news = f"Saved {path}."
            say(f'Saved {path}. To begin there, give a game file state = "{path}" and no opening.')

    def _show(self) -> None:
        self.changes.look()
        frame, lines = self._redraw()
        self._playback.show(frame, FRAMES_PER_SECOND, lines, self._listener.last_frame())

    def _redraw(self) -> tuple[np.ndarray, list[str]]:
        values, names = self._game.now().values, [*self._game.description.variables.formulas]
        shown = "    ".join(f"{name} {values[name].item():g}" for name in names[:VARIABLES_SHOWN])
        keys = f"{KEYS}    Tab: hand over" if self._agent else KEYS
        return self._game.console.rgb()[0], [self._news, shown, PAD, keys]

    def _on_key(self, key: str, down: bool) -> None:
        self._keys.note(key, down)
        match key if down else None:
            case "s":
                self._save_a_start()
            case "l":
                print(self.changes.describe(), flush=True)
                self.changes = RamChanges(self._game.console)
            case "r":
                self._restart()
            case "tab" if self._agent:
                self._hand_over()
