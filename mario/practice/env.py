"""A game with a route to go by: episodes start along it, and are paid for progress along it."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from mario.envs.course import End, beneath
from mario.envs.protocols import PROTOCOLS
from mario.envs.smb.own_parts import OwnReward, Transition, copy_of, pay_beneath_wrapper
from mario.envs.smb.vector import Info, MarioVectorEnv
from mario.practice.demonstrations import Demonstrations, beginnings
from mario.practice.entries import Carrier, Entries
from mario.practice.failure_rate import FailureRate
from mario.practice.game_stakes import GameStakes
from mario.practice.progress_reward import ProgressReward
from mario.practice.route_cells import RouteCells
from mario.practice.senses import examples_in
from mario.practice.settings import PracticeSettings
from mario.practice.starts import RUN_UP, Snapshot, Start, Starts, row_of, section_numbers, set_row

TRUE_STARTS_KEPT = 256  # enough that hardly any delay of the protocol's is missing
FEWEST_TRUE_STARTS = 96  # of each stage, where several share those
PATIENCE = 64  # steps that a drill may spend in one section
STAGE_MEMORY = 0.95  # of a stage's failure rate, at each whole episode
# A stage is drawn by that rate to this power, plus a floor, so that none is crowded out.
STAGE_FOCUS, STAGE_FLOOR = 3, 0.004
ENTRY_DRILLS = 0.15  # of the drills begin where a life does, under a varied protocol


@dataclass
class Stage:
    route_cells: RouteCells
    starts: Starts
    entries: Entries = field(default_factory=Entries)
    failure_rate: FailureRate = field(default_factory=lambda: FailureRate(STAGE_MEMORY, attempts=2))


@dataclass
class Attempt:
    """One emulator's episode."""

    stage: Stage
    run_up: list[Start]  # as it entered the last few sections, or began
    drill: bool  # it did not begin at the true start
    last_step: float = math.inf  # of the batch's, after which it ends with its section
    rewinds: int = 0  # that came before it
    advanced: bool = False  # it has left the section where it began
    end: End = End.TIMEOUT  # as a drill ends that has had its steps

    @property
    def section(self) -> int:
        return self.run_up[-1].section


class Practice(VectorWrapper):
    """A batch that mixes the demonstrations' stages, and begins each next episode itself."""

    def __init__(
        self, demonstrations: Sequence[Demonstrations], num_envs: int, settings: PracticeSettings
    ) -> None:
        env = demonstrations[0].make_env(num_envs)
        super().__init__(env)
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._emulators, self._settings = beneath(env), settings
        self._game, self._demonstrations = self._emulators.game, demonstrations
        self._stages = [Stage(*shown.cells_and_starts(settings)) for shown in demonstrations]
        self._varied = PROTOCOLS[demonstrations[0].settings.protocol].varied
        self._stakes = None
        if self._varied:
            assert isinstance(env.unwrapped, MarioVectorEnv)  # no other game is varied
            self._stakes = GameStakes(env.unwrapped.game, settings.coin_reward)
            # Exact buttons lead to failures of their own, which sticky ones step over.
            env.unwrapped.sticky[::2] = False
        own_reward = demonstrations[0].settings.own_parts.get("reward")
        self._own_reward = OwnReward(own_reward) if own_reward else None
        self._progress, self._step = ProgressReward(num_envs), 0
        self._starts = [self._stages[0].starts] * num_envs
        self._carrier = Carrier(demonstrations[0]) if self._varied else None
        self._attempts: dict[int, Attempt] = {}
        # Of each attempt, as arrays, so that a step need only visit the few where something is up.
        self._sections = np.zeros(num_envs, np.int64)
        self._stalls_at = np.zeros(num_envs)
        # What the last step brought: each machine's end, or else any new section that it entered.
        self._ends: dict[int, End] = {}
        self._entered: dict[int, int] = {}
        self._wrapper_pays = pay_beneath_wrapper(env, self._judge)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._generator = np.random.default_rng(seed)
        if self._carrier:
            self._carrier.env.reset(seed=seed)
        count = max(TRUE_STARTS_KEPT // len(self._stages), FEWEST_TRUE_STARTS)
        for number, (shown, stage) in enumerate(
            zip(self._demonstrations, self._stages, strict=True)
        ):
            with closing(shown.make_env(8)) if number else nullcontext(self.env) as env:
                states, latest = beginnings(env, count, seed and seed + (number << 16))
            if not number:
                observation = latest
            stage.entries = Entries(states, shown.new_lives() if self._varied else ())
        for stage, following in pairwise(self._stages):
            following.entries.arrivals = stage.entries.clears
        for machine in range(self.num_envs):
            self._begin(machine, self._fresh(machine), observation)
        self._observation = observation
        return observation, {}

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        before = self._game.ram.copy() if self._own_reward else None
        observation, paid, terminated, truncated, info = self.env.step(actions)
        rewards = paid if self._wrapper_pays else self._judge()
        for machine, number in self._entered.items():
            self._advance(machine, number, observation)
            truncated[machine] = self._step >= self._attempts[machine].last_step
        for machine, end in self._ends.items():
            attempt = self._attempts[machine]
            attempt.end, section = end, attempt.stage.starts.sections[attempt.section]
            section.failure_rate.record(failed=end is not End.CLEAR)
            if not attempt.drill:
                attempt.stage.failure_rate.record(failed=end is not End.CLEAR)
            if end is End.STALL:  # it can still get out, and sampling will find how
                section.recent.append(self._snapshot(machine, observation))
                truncated[machine] = True
            else:
                terminated[machine], truncated[machine] = True, False
        if self._own_reward and before is not None:
            after = self._game.ram.copy()
            played = np.array(actions), copy_of(self._observation), copy_of(observation)
            rewards = self._own_reward(
                Transition(rewards, terminated, truncated, info, before, after, *played)
            )
        self._observation = observation
        done = terminated | truncated
        ended = self._begin_again(done, observation, info) if done.any() else {}
        return observation, rewards, terminated, truncated, ended | examples_in(info)

    def close(self, **kwargs: Any) -> None:
        if self._carrier:
            self._carrier.env.close()
        super().close(**kwargs)

    def untold_failures(self) -> np.ndarray:
        return np.array([rate.untold for rate in self._rates()])

    def hear_of_failures(self, total: np.ndarray, members: int) -> None:
        """Count the attempts of other batches as if they were made here."""
        for rate, (failures, attempts) in zip(self._rates(), total.tolist(), strict=True):
            rate.take_in(failures - rate.untold[0], attempts - rate.untold[1])
            rate.untold = 0, 0
        for stage in self._stages:
            stage.starts.keep_share_of_failures(members)

    def _rates(self) -> list[FailureRate]:
        rates = [stage.failure_rate for stage in self._stages]
        return rates + [
            each.failure_rate for stage in self._stages for each in stage.starts.sections
        ]

    def _judge(self) -> np.ndarray:
        """The rewards of the step that the emulators have just taken. It notes what it brought."""
        self._step += 1
        settings, progress, now = self._settings, self._progress, self._game.places()
        due, lost = progress.step(now)
        rewards = settings.pixel_reward * due
        if self._stakes:
            rewards += self._stakes.rewards()
            lost |= self._stakes.locked_up()
        ends = self._game.ends | dict.fromkeys(lost.nonzero()[0].tolist(), End.DEATH)

        sections = section_numbers(self._starts, now, progress.legs)
        further = ((sections > self._sections) & ~progress.astray).nonzero()[0].tolist()
        entered = {machine: int(sections[machine]) for machine in further if machine not in ends}
        for machine in (self._stalls_at <= self._step).nonzero()[0].tolist():
            if machine not in entered:
                ends.setdefault(machine, End.STALL)
        for machine, end in ends.items():
            if end is End.STALL:
                rewards[machine] -= settings.stall_cost
            else:
                rewards[machine] += settings.flag_reward if end is End.CLEAR else -1
        self._ends, self._entered = ends, entered
        return rewards

    def _advance(self, machine: int, section: int, observation: Info) -> None:
        attempt = self._attempts[machine]
        passed = attempt.stage.starts.sections[attempt.section]
        passed.failure_rate.record(failed=False)
        if attempt.advanced:  # only now is it known that this state was not doomed
            passed.recent.append(attempt.run_up[-1].state)
        entry = Start(section, self._snapshot(machine, observation))
        attempt.run_up, attempt.advanced = [*attempt.run_up, entry][-RUN_UP:], True
        self._enter_section(machine, attempt)

    def _enter_section(self, machine: int, attempt: Attempt) -> None:
        self._sections[machine] = attempt.section
        self._stalls_at[machine] = self._step + PATIENCE if attempt.drill else math.inf

    def _snapshot(self, machine: int, observation: Info) -> Snapshot:
        place, leg = self._progress.place(machine), int(self._progress.legs[machine])
        return Snapshot.of(self._emulators, observation, machine, place, leg)

    def _begin_again(self, done: np.ndarray, observation: Info, info: Info) -> Info:
        final_obs = np.full(self.num_envs, None, object)
        ends, drills = final_obs.copy(), done.copy()
        for machine in done.nonzero()[0].tolist():
            final_obs[machine] = row_of(observation, machine)
            attempt = self._attempts[machine]
            ends[machine], drills[machine] = attempt.end.value, attempt.drill
            attempt.stage.entries.remember(attempt.end, final_obs[machine])
            self._begin(machine, self._rewound(attempt) or self._fresh(machine), observation)
        final_info: Info = {key: info[key] for key in ("x_pos", "world", "stage") if key in info}
        final_info |= {"end": ends, "drill": drills}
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
            ended.stage.starts.failures.append(ended.run_up)
            if ended.rewinds < self._settings.rewinds:
                run_up = ended.run_up[: -self._generator.integers(1, RUN_UP)] or ended.run_up[:1]
                return Attempt(ended.stage, run_up, drill=True, rewinds=ended.rewinds + 1)
        return None

    def _fresh(self, machine: int) -> Attempt:
        stage, generator = self._draw_stage(), self._generator
        drill = machine >= self._settings.true_starts * self.num_envs
        last_step = self._step + self._settings.drill_steps if drill else math.inf
        if drill:
            if not self._varied or generator.random() >= ENTRY_DRILLS:
                return Attempt(stage, [stage.starts.draw(generator)], drill, last_step)
            stage = self._stages[generator.integers(len(self._stages))]  # a game enters them all
        state, halfway = stage.entries.draw(generator, self._carrier)
        section = stage.starts.number_of(state.place, state.leg) if halfway else 0
        return Attempt(stage, [Start(section, state)], drill or halfway, last_step)

    def _draw_stage(self) -> Stage:
        if len(self._stages) == 1:
            return self._stages[0]
        weights = (each.failure_rate.value**STAGE_FOCUS + STAGE_FLOOR for each in self._stages)
        totals = list(accumulate(weights))
        return self._stages[bisect_left(totals, self._generator.random() * totals[-1])]

    def _begin(self, machine: int, attempt: Attempt, observation: Info) -> None:
        self._attempts[machine], state = attempt, attempt.run_up[-1].state
        self._starts[machine] = attempt.stage.starts
        self._emulators.restore(machine, state.moment)
        set_row(observation, machine, state.observation)
        self._progress.begin(machine, attempt.stage.route_cells, state.place, state.leg)
        if self._stakes:
            self._stakes.begin(machine)
        self._enter_section(machine, attempt)
