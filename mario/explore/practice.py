"""Mario with a route to go by: episodes start along it, and are paid for progress along it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from mario.envs.smb import End
from mario.envs.vector import Info, MarioVectorEnv
from mario.explore.course import Course
from mario.explore.settings import PracticeSettings
from mario.explore.starts import RUN_UP, Snapshot, Start, row_of
from mario.explore.trail import Walkers, place_of, places

TRUE_STARTS_KEPT = 256  # enough that hardly any delay of the protocol's is missing
PATIENCE = 64  # steps that a drill may spend in one section


@dataclass
class Attempt:
    """One emulator's episode."""

    run_up: list[Start]  # as it entered the last few sections, or began
    drill: bool  # it did not begin at the true start
    last_step: float = math.inf  # of the batch's, after which it ends with its section
    rewinds: int = 0  # that came before it
    advanced: bool = False  # it has left the section where it began
    end: End = End.TIMEOUT  # as a drill ends that has run its course

    @property
    def section(self) -> int:
        return self.run_up[-1].section


class Practice(VectorWrapper):
    """A Mario task's `one_episode` batch, in which this begins each next episode itself."""

    def __init__(self, course: Course, num_envs: int, settings: PracticeSettings) -> None:
        env = course.task.make_env(course.settings, course.emulation, num_envs, one_episode=True)
        super().__init__(env)
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._mario, self._settings = env.unwrapped, settings
        trail, self._starts = course.chart(settings)
        self._walkers, self._step = Walkers(trail, num_envs), 0
        self._attempts: dict[int, Attempt] = {}
        # Of each attempt, as arrays, so that a step need only visit the few where something is up.
        self._sections = np.zeros(num_envs, np.int64)
        self._stalls_at = np.zeros(num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._generator, self._beginnings = np.random.default_rng(seed), list[Snapshot]()
        while len(self._beginnings) < TRUE_STARTS_KEPT:
            observation, _ = self.env.reset(seed=None if self._beginnings else seed)
            now = places(self._mario.game.ram)
            self._beginnings += [
                Snapshot.of(self._mario, observation, machine, place_of(machine, now))
                for machine in range(self.num_envs)
            ]
        for machine in range(self.num_envs):
            self._begin(machine, self._fresh(machine), observation)
        return observation, {}

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        observation, _, terminated, truncated, info = self.env.step(actions)
        self._step += 1
        settings, walkers, now = self._settings, self._walkers, places(self._mario.game.ram)
        due, lost = walkers.step(now)
        rewards = settings.pixel_reward * due
        ends = self._mario.game.ends | dict.fromkeys(lost.nonzero()[0].tolist(), End.DEATH)

        sections = self._starts.numbers_of(now, walkers.legs)
        for machine in ((sections > self._sections) & ~walkers.astray).nonzero()[0].tolist():
            if machine not in ends:
                self._advance(machine, int(sections[machine]), observation)
                truncated[machine] = self._step >= self._attempts[machine].last_step
        for machine in (self._stalls_at <= self._step).nonzero()[0].tolist():
            ends.setdefault(machine, End.STALL)

        for machine, end in ends.items():
            attempt = self._attempts[machine]
            attempt.end, section = end, self._starts.sections[attempt.section]
            section.record(failed=end is not End.CLEAR)
            if end is End.STALL:  # it can still get out, and sampling will find how
                rewards[machine] -= settings.stall_cost
                section.recent.append(self._snapshot(machine, observation))
                truncated[machine] = True
            else:
                rewards[machine] += settings.flag_reward if end is End.CLEAR else -1
                terminated[machine], truncated[machine] = True, False
        done = terminated | truncated
        info = self._begin_again(done, observation, info) if done.any() else {}
        return observation, rewards, terminated, truncated, info

    def _advance(self, machine: int, section: int, observation: Info) -> None:
        attempt = self._attempts[machine]
        passed = self._starts.sections[attempt.section]
        passed.record(failed=False)
        if attempt.advanced:  # only now is it known that this state was not doomed
            passed.recent.append(attempt.run_up[-1].state)
        entry = Start(section, self._snapshot(machine, observation))
        attempt.run_up, attempt.advanced = [*attempt.run_up, entry][-RUN_UP:], True
        self._enter_section(machine, attempt)

    def _enter_section(self, machine: int, attempt: Attempt) -> None:
        self._sections[machine] = attempt.section
        self._stalls_at[machine] = self._step + PATIENCE if attempt.drill else math.inf

    def _snapshot(self, machine: int, observation: Info) -> Snapshot:
        place, leg = self._walkers.place(machine), int(self._walkers.legs[machine])
        return Snapshot.of(self._mario, observation, machine, place, leg)

    def _begin_again(self, done: np.ndarray, observation: Info, info: Info) -> Info:
        final_obs = np.full(self.num_envs, None, object)
        ends, drills, hard = final_obs.copy(), done.copy(), np.full(self.num_envs, -1)
        for machine in done.nonzero()[0].tolist():
            final_obs[machine] = row_of(observation, machine)
            attempt = self._attempts[machine]
            ends[machine], drills[machine] = attempt.end.value, attempt.drill
            if self._starts.sections[attempt.section].hard:
                hard[machine] = attempt.section
            self._begin(machine, self._rewound(attempt) or self._fresh(machine), observation)
        final_info = {"x_pos": info["x_pos"], "end": ends, "drill": drills, "hard_section": hard}
        final_info |= {f"_{key}": done for key in final_info}
        return {
            "final_obs": final_obs,
            "_final_obs": done,
            "final_info": final_info,
            "_final_info": done,
        }

    def _rewound(self, ended: Attempt) -> Attempt | None:
        """A whole episode that fails is rewound, so that later failures are found as well.

        They are what drills retry: on a route, enemies and lifts are seldom where the policy
        meets them.
        """
        if ended.last_step == math.inf and ended.end in (End.DEATH, End.STALL):
            self._starts.failures.append(ended.run_up)
            if ended.rewinds < self._settings.rewinds:
                run_up = ended.run_up[: -self._generator.integers(1, RUN_UP)] or ended.run_up[:1]
                return Attempt(run_up, drill=True, rewinds=ended.rewinds + 1)
        return None

    def _fresh(self, machine: int) -> Attempt:
        if machine < self._settings.true_starts * self.num_envs:
            state = self._beginnings[self._generator.integers(len(self._beginnings))]
            return Attempt([Start(0, state)], drill=False)
        start = self._starts.draw(self._generator)
        return Attempt([start], drill=True, last_step=self._step + self._settings.drill_steps)

    def _begin(self, machine: int, attempt: Attempt, observation: Info) -> None:
        self._attempts[machine], state = attempt, attempt.run_up[-1].state
        self._mario.restore(machine, state.moment)
        for key, part in state.observation.items():
            observation[key][machine] = part  # the frame stack carries on from this very array
        self._walkers.begin(machine, state.place, state.leg)
        self._enter_section(machine, attempt)
