"""Mario with a route to go by: episodes start along it, and are paid for progress along it."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from mario.envs.smb import End
from mario.envs.task import Emulation, EnvSettings, Task
from mario.envs.vector import Info, MarioVectorEnv
from mario.explore.settings import PracticeSettings
from mario.explore.starts import RUN_UP, Demonstration, Snapshot, Start, Starts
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
            (place,) = places(env.unwrapped.game.ram)
            shown.append(replace(snapshot(env, observation, 0, place), action=action))
            observation, *_ = env.step(np.array([action]))
    return shown


def chart(routes: list[Demonstration], settings: PracticeSettings) -> tuple[Trail, Starts]:
    """The first route decides the way, and the others add places to start from."""
    trail = Trail([state.place for state in routes[0]])
    first, *others = (
        [replace(state, leg=leg) for state, leg in zip(route, legs, strict=True)]
        for route in routes
        if (legs := trail.widen([state.place for state in route]))
    )
    starts = Starts(first, settings)
    for route in others:
        starts.add(route)
    return trail, starts


def practice_env(
    task: Task,
    settings: EnvSettings,
    emulation: Emulation,
    num_envs: int,
    routes: list[list[int]],
    practice: PracticeSettings,
) -> VectorEnv:
    env = task.make_env(settings, emulation, num_envs, one_episode=True)
    return Practice(env, [demonstrate(task, settings, emulation, r) for r in routes], practice)


def snapshot(
    env: VectorEnv, observation: Info, machine: int, place: Place, leg: int = 0
) -> Snapshot:
    assert isinstance(env.unwrapped, MarioVectorEnv)
    seen = {key: part[machine].copy() for key, part in observation.items()}
    return Snapshot(env.unwrapped.save(machine), place, leg, seen)


@dataclass
class Attempt:
    """One emulator's episode."""

    walker: Walker
    run_up: list[Start]  # as it entered the last few sections, or began
    drill: bool  # it did not begin at the true start
    most_steps: float = math.inf  # after which it ends with its section
    rewinds: int = 0  # that came before it
    entered: int = 0  # the step on which it entered its furthest section
    steps: int = 0
    end: End = End.TIMEOUT  # as a drill ends that has run its course

    @property
    def section(self) -> int:
        return self.run_up[-1].section


class Practice(VectorWrapper):
    """Wraps a Mario task's `one_episode` batch, and begins each next episode itself."""

    def __init__(
        self, env: VectorEnv, routes: list[Demonstration], settings: PracticeSettings
    ) -> None:
        super().__init__(env)
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._mario, self._settings = env.unwrapped, settings
        self._trail, self._starts = chart(routes, settings)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._generator, self._beginnings = np.random.default_rng(seed), list[Snapshot]()
        while len(self._beginnings) < TRUE_STARTS_KEPT:
            observation, _ = self.env.reset(seed=None if self._beginnings else seed)
            self._beginnings += [
                snapshot(self, observation, *each)
                for each in enumerate(places(self._mario.game.ram))
            ]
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
                truncated[machine] = attempt.steps >= attempt.most_steps
            elif end is None and attempt.drill and attempt.steps >= attempt.entered + PATIENCE:
                end = End.STALL
            if end is not None:
                attempt.end, section = end, self._starts.sections[attempt.section]
                section.record(failed=end is not End.CLEAR)
                if end is End.STALL:  # it can still get out, and sampling will find how
                    rewards[machine] -= settings.stall_cost
                    section.recent.append(
                        snapshot(self, observation, machine, place, attempt.walker.leg)
                    )
                    truncated[machine] = True
                else:
                    rewards[machine] += settings.flag_reward if end is End.CLEAR else -1
                    terminated[machine], truncated[machine] = True, False
        done = terminated | truncated
        info = self._begin_again(done, observation, info) if done.any() else {}
        return observation, rewards, terminated, truncated, info

    def _advance(self, attempt: Attempt, place: Place, machine: int, observation: Info) -> bool:
        """Whether it has just got into a further section."""
        number = self._starts.number_of(place, attempt.walker.leg)
        if number <= attempt.section or not attempt.walker.on_trail:
            return False
        passed = self._starts.sections[attempt.section]
        passed.record(failed=False)
        if attempt.entered:  # only now is it known that this state was not doomed
            passed.recent.append(attempt.run_up[-1].state)
        entry = Start(number, snapshot(self, observation, machine, place, attempt.walker.leg))
        attempt.run_up = [*attempt.run_up, entry][-RUN_UP:]
        attempt.entered = attempt.steps
        return True

    def _begin_again(self, done: np.ndarray, observation: Info, info: Info) -> Info:
        final_obs = np.full(self.num_envs, None, object)
        ends, drills, hard = final_obs.copy(), done.copy(), np.full(self.num_envs, -1)
        for machine in done.nonzero()[0].tolist():
            final_obs[machine] = {key: part[machine].copy() for key, part in observation.items()}
            attempt = self._attempts[machine]
            ends[machine], drills[machine] = attempt.end.value, attempt.drill
            if self._starts.sections[attempt.section].hard:
                hard[machine] = attempt.section
            self._attempts[machine] = self._follow(attempt, machine, observation)
        final_info = {"x_pos": info["x_pos"], "end": ends, "drill": drills, "hard_section": hard}
        final_info |= {f"_{key}": done for key in final_info}
        return {
            "final_obs": final_obs,
            "_final_obs": done,
            "final_info": final_info,
            "_final_info": done,
        }

    def _follow(self, ended: Attempt, machine: int, observation: Info) -> Attempt:
        """A whole episode that fails is rewound, so that later failures are found as well.

        They are what drills retry: on a route, enemies and lifts are seldom where the policy
        meets them.
        """
        if ended.most_steps == math.inf and ended.end in (End.DEATH, End.STALL):
            self._starts.failures.append(ended.run_up)
            if ended.rewinds < self._settings.rewinds:
                run_up = ended.run_up[: -self._generator.integers(1, RUN_UP)] or ended.run_up[:1]
                walker = self._restore(machine, run_up[-1].state, observation)
                return Attempt(walker, run_up, drill=True, rewinds=ended.rewinds + 1)
        return self._begin(machine, observation)

    def _begin(self, machine: int, observation: Info) -> Attempt:
        if machine < self._settings.true_starts * self.num_envs:
            state = self._beginnings[self._generator.integers(len(self._beginnings))]
            return Attempt(self._restore(machine, state, observation), [Start(0, state)], False)
        start = self._starts.draw(self._generator)
        walker = self._restore(machine, start.state, observation)
        return Attempt(walker, [start], True, self._settings.drill_steps)

    def _restore(self, machine: int, state: Snapshot, observation: Info) -> Walker:
        self._mario.restore(machine, state.moment)
        for key, part in state.observation.items():
            observation[key][machine] = part  # the frame stack carries on from this very array
        return Walker(self._trail, state.place, state.leg)
