"""Mario with a route to go by: episodes start along it, and are paid for progress along it."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from mario.envs.smb import End
from mario.envs.task import Emulation, EnvSettings, Task
from mario.envs.vector import Info, MarioVectorEnv
from mario.explore.settings import PracticeSettings
from mario.explore.starts import Demonstration, Snapshot, Starts
from mario.explore.trail import Place, Trail, Walker, places

TRUE_STARTS_KEPT = 256  # enough that hardly any delay of the protocol's is missing
PATIENCE = 64  # steps that a drill may spend in one section


def demonstrate(
    task: Task, settings: EnvSettings, emulation: Emulation, route: list[int]
) -> Demonstration:
    as_searched = replace(settings, protocol="fixed")
    with closing(task.make_env(as_searched, emulation, 1, one_episode=True)) as env:
        assert isinstance(env.unwrapped, MarioVectorEnv)
        (observation, _), shown = env.reset(), []
        for action in route:
            shown.append((places(env.unwrapped.game.ram)[0], snapshot(env, observation, 0)))
            observation, *_ = env.step(np.array([action]))
    return shown


def practice_env(
    task: Task,
    settings: EnvSettings,
    emulation: Emulation,
    num_envs: int,
    routes: list[list[int]],
    practice: PracticeSettings,
) -> VectorEnv:
    """The first route decides the way, and the others add places to start from."""
    env = task.make_env(settings, emulation, num_envs, one_episode=True)
    return Practice(env, [demonstrate(task, settings, emulation, r) for r in routes], practice)


def snapshot(env: VectorEnv, observation: Info, machine: int) -> Snapshot:
    assert isinstance(env.unwrapped, MarioVectorEnv)
    seen = {key: part[machine].copy() for key, part in observation.items()}
    return Snapshot(env.unwrapped.save(machine), seen)


@dataclass
class Attempt:
    """One emulator's episode."""

    walker: Walker
    section: int  # the furthest that it has entered
    drill: bool  # it did not begin at the true start
    entry: Snapshot | None = None  # as it entered that section
    entered: int = 0  # and on which step
    steps: int = 0
    end: End = End.TIMEOUT  # as a drill ends that has run its course


class Practice(VectorWrapper):
    """Wraps a Mario task's `one_episode` batch, and begins each next episode itself."""

    def __init__(
        self, env: VectorEnv, routes: list[Demonstration], settings: PracticeSettings
    ) -> None:
        super().__init__(env)
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._mario, self._settings = env.unwrapped, settings
        first, *others = routes
        self._trail, self._starts = Trail([place for place, _ in first]), Starts(first, settings)
        for route in others:
            if self._trail.widen([place for place, _ in route]):
                self._starts.add(route)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._generator, self._beginnings = np.random.default_rng(seed), list[Snapshot]()
        while len(self._beginnings) < TRUE_STARTS_KEPT:
            observation, _ = self.env.reset(seed=None if self._beginnings else seed)
            self._beginnings += [snapshot(self, observation, i) for i in range(self.num_envs)]
        self._attempts = [self._begin(i, observation) for i in range(self.num_envs)]
        return observation, {}

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        observation, _, terminated, truncated, info = self.env.step(actions)
        settings, ends = self._settings, self._mario.game.ends
        rewards = np.zeros(self.num_envs)
        for machine, place in enumerate(places(self._mario.game.ram)):
            attempt = self._attempts[machine]
            attempt.steps += 1
            rewards[machine] = settings.pixel_reward * attempt.walker.step(place)
            end = End.DEATH if attempt.walker.lost else ends.get(machine)
            if end is None and self._advance(attempt, place, machine, observation):
                truncated[machine] = attempt.drill and attempt.steps >= settings.drill_steps
            elif end is None and attempt.drill and attempt.steps >= attempt.entered + PATIENCE:
                end = End.STALL
            if end is not None:
                attempt.end, section = end, self._starts.sections[attempt.section]
                section.record(failed=end is not End.CLEAR)
                if end is End.STALL:  # it can still get out, and sampling will find how
                    section.recent.append(snapshot(self, observation, machine))
                    truncated[machine] = True
                else:
                    rewards[machine] += settings.flag_reward if end is End.CLEAR else -1
                    terminated[machine], truncated[machine] = True, False
        done = terminated | truncated
        info = self._begin_again(done, observation, info) if done.any() else {}
        return observation, rewards, terminated, truncated, info

    def _advance(self, attempt: Attempt, place: Place, machine: int, observation: Info) -> bool:
        """Whether it has just got into a further section."""
        number = self._starts.number_of(place)
        if number <= attempt.section or not attempt.walker.on_trail:
            return False
        passed = self._starts.sections[attempt.section]
        passed.record(failed=False)
        if attempt.entry is not None:  # only now is it known that this state was not doomed
            passed.recent.append(attempt.entry)
        attempt.section, attempt.entry = number, snapshot(self, observation, machine)
        attempt.entered = attempt.steps
        return True

    def _begin_again(self, done: np.ndarray, observation: Info, info: Info) -> Info:
        final_obs = np.full(self.num_envs, None, object)
        ends, drills = final_obs.copy(), done.copy()
        for machine in done.nonzero()[0].tolist():
            final_obs[machine] = {key: part[machine].copy() for key, part in observation.items()}
            attempt = self._attempts[machine]
            ends[machine], drills[machine] = attempt.end.value, attempt.drill
            self._attempts[machine] = self._begin(machine, observation)
        final_info = {"x_pos": info["x_pos"], "end": ends, "drill": drills}
        final_info |= {f"_{key}": done for key in final_info}
        return {
            "final_obs": final_obs,
            "_final_obs": done,
            "final_info": final_info,
            "_final_info": done,
        }

    def _begin(self, machine: int, observation: Info) -> Attempt:
        if drill := machine >= self._settings.true_starts * self.num_envs:
            section, start = self._starts.draw(self._generator)
        else:
            section, start = 0, self._beginnings[self._generator.integers(len(self._beginnings))]
        self._mario.restore(machine, start.moment)
        for key, part in start.observation.items():
            observation[key][machine] = part  # the frame stack carries on from this very array
        (place,) = places(self._mario.game.ram[machine : machine + 1])
        return Attempt(Walker(self._trail, place), section, drill)
