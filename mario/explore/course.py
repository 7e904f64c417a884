"""A stage's routes, played through to see what they show and where they go."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mario.envs.task import Emulation, EnvSettings, Task
from mario.envs.vector import MarioVectorEnv
from mario.explore.settings import PracticeSettings
from mario.explore.starts import Demonstration, Snapshot, Starts
from mario.explore.trail import Trail, place_of, places


@dataclass(frozen=True)
class Course:
    """The first route decides the way, and the others add places to start from."""

    task: Task
    settings: EnvSettings
    emulation: Emulation
    routes: list[list[int]]

    @cached_property
    def shown(self) -> list[Demonstration]:
        """The routes are played side by side, each on a machine of its own."""
        as_searched, routes = replace(self.settings, protocol="fixed"), self.routes
        actions = np.zeros((max(map(len, routes)), len(routes)), np.int64)
        for machine, route in enumerate(routes):
            actions[: len(route), machine] = route
        shown: list[Demonstration] = [[] for _ in routes]
        env = self.task.make_env(as_searched, self.emulation, len(routes), one_episode=True)
        with closing(env):
            (observation, _), mario = env.reset(), env.unwrapped
            assert isinstance(mario, MarioVectorEnv)
            for step, row in enumerate(actions):
                now = places(mario.game.ram)
                for machine, route in enumerate(routes):
                    if step < len(route):
                        state = Snapshot.of(mario, observation, machine, place_of(machine, now))
                        shown[machine].append(state._replace(action=route[step]))
                observation, *_ = env.step(row)
        return shown

    def chart(self, settings: PracticeSettings) -> tuple[Trail, Starts]:
        """New ones, since practice changes them. The states in them are shared."""
        trail = Trail([state.place for state in self.shown[0]])
        first, *others = (
            [state._replace(leg=leg) for state, leg in zip(route, legs, strict=True)]
            for route in self.shown
            if (legs := trail.widen([state.place for state in route]))
        )
        starts = Starts(first, settings)
        for route in others:
            starts.add(route)
        return trail, starts

    def __getstate__(self) -> dict[str, Any]:
        """An emulator's state can't leave its process, so a worker plays the routes again."""
        return {name: value for name, value in vars(self).items() if name != "shown"}
