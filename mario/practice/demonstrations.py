"""A stage's routes, played through to see what they show and where they go."""

import pickle
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from mario.envs.course import beneath
from mario.envs.smb.vector import Info, MarioVectorEnv
from mario.envs.task import Emulation, EnvSettings, Task
from mario.practice.route_cells import RouteCells, jumped, place_of
from mario.practice.senses import Senses, Sight
from mario.practice.settings import PracticeSettings
from mario.practice.starts import Demonstration, Snapshot, Starts
from mario.practice.teacher_view import TeacherView


def beginnings(env: VectorEnv, count: int, seed: int | None) -> tuple[list[Snapshot], Info]:
    """At least so many of a batch's first states, and its observation of the last of them."""
    emulators, found = beneath(env), list[Snapshot]()
    while len(found) < count:
        observation, _ = env.reset(seed=None if found else seed)
        now = emulators.game.places()
        found += [
            Snapshot.of(emulators, observation, machine, place_of(machine, now))
            for machine in range(env.num_envs)
        ]
    return found, observation


@dataclass(frozen=True)
class Demonstrations:
    """The first route decides the way, and the others add places to start from."""

    task: Task
    settings: EnvSettings
    emulation: Emulation
    routes: list[list[int]]
    teachers: EnvSettings | None = None  # how they see, if there are any
    sight: Sight | None = None  # of a network with an eye

    def make_env(self, num_envs: int, **changes: Any) -> VectorEnv:
        """A batch whose episodes wait for a reset, with these changes to the settings.

        Practice has a reward of its own, so it leaves out the settings'.
        """
        settings = replace(self.settings, reward=EnvSettings.reward, **changes)
        if self.sight is not None:
            return Senses(self.task.name, settings, self.emulation, self.sight, num_envs)
        env = self.task.make_env(settings, self.emulation, num_envs, one_episode=True)
        return env if self.teachers is None else TeacherView(env, self.teachers)

    @cached_property
    def states(self) -> list[Demonstration]:
        """Each route's. They are played side by side, each on a machine of its own."""
        routes = self.routes
        actions = np.zeros((max(map(len, routes)), len(routes)), np.int64)
        for machine, route in enumerate(routes):
            actions[: len(route), machine] = route
        shown: list[Demonstration] = [[] for _ in routes]
        env = self.make_env(len(routes), protocol="fixed", power=None)
        with closing(env):
            (observation, _), emulators = env.reset(), beneath(env)
            for step, row in enumerate(actions):
                now = emulators.game.places()
                for machine, route in enumerate(routes):
                    if step < len(route):
                        state = Snapshot.of(emulators, observation, machine, place_of(machine, now))
                        shown[machine].append(state._replace(action=route[step]))
                observation, *_ = env.step(row)
        return shown

    def new_lives(self) -> tuple[Snapshot, ...]:
        """Where the game puts Mario if he dies at once, and at the end of the first room."""
        route, found = self.states[0], []
        late = next((a for a, b in pairwise(route) if jumped(a.place, b.place)), route[-1])
        with closing(self.make_env(1, protocol="fixed", power="small")) as env:
            assert isinstance(env.unwrapped, MarioVectorEnv)
            for death in (route[0], late):
                env.unwrapped.game.start_from(death.moment[0])
                found += beginnings(env, 1, seed=0)[0]
        return tuple(found)

    def cells_and_starts(self, settings: PracticeSettings) -> tuple[RouteCells, Starts]:
        """New ones, since practice changes them. The states in them are shared."""
        route_cells = RouteCells([state.place for state in self.states[0]])
        first, *others = (
            [state._replace(leg=leg) for state, leg in zip(route, legs, strict=True)]
            for route in self.states
            if (legs := route_cells.widen([state.place for state in route]))
        )
        starts = Starts(first, settings)
        for route in others:
            starts.add(route)
        return route_cells, starts

    def __reduce__(self) -> tuple[Any, ...]:
        """An emulator's state can't leave its process, so a worker plays the routes again."""
        return _received, (pickle.dumps([getattr(self, each.name) for each in fields(self)]),)


@lru_cache(maxsize=1)
def _received(parts: bytes) -> Demonstrations:
    """The same one for each phase of a run, so that they are played only once."""
    return Demonstrations(*pickle.loads(parts))
