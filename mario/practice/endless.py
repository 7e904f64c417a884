"""Endless generated levels, with retries of the places where the policy still fails."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from mario.base.limits import Count, Share, Weight
from mario.envs.smb.game import End
from mario.envs.smb.vector import Info, Moment
from mario.levels.generator import generate, outline
from mario.nes.rom import LOST_LEVELS, ORIGINAL
from mario.practice.failure_rate import FailureRate
from mario.practice.senses import Senses, examples_in
from mario.practice.starts import row_of, set_row

SEEDS = 1000, 2**48  # of training's levels. Those below are the test levels
SPACING, RUN_UP = 112, 3  # pixels between snapshots, and how many are kept from before a failure
PAST = 96  # pixels beyond a failure, at which the place has been passed
SPOTS_KEPT = 4  # for each emulator
BYTES_AN_EMULATOR = 300_000  # about, of those spots' snapshots
GRADES = 4  # of difficulty, each of which has a failure rate for each theme
MEMORY = 0.98  # of such a rate, at each level
LEAST_SHARE = 0.3  # of its usual levels, that a theme and grade get however easy or hard they are


@dataclass(frozen=True)
class LevelSettings:
    """How training chooses generated levels, and what it pays in them."""

    lost_physics: Share = 0.25
    """The share of levels that run in the Lost Levels' ROM, with its physics and its tiles."""
    sticky: Share = 0.25
    """The share of the emulators whose buttons stick, where the protocol has sticky buttons."""
    drills: Share = 0.5
    """The share of the emulators that retry places of earlier failures. The rest play levels."""
    tries: Count = 4
    """The times that a level goes back to just before one place, before the level is given up."""
    patience: Count = 100
    """The steps in which an attempt must gain 7 blocks. Slower than that, it ends as a stall."""
    pixel_reward: Weight = 0.0015
    """The reward for a pixel of new ground."""
    flag_reward: Weight = 1.0
    """The reward for a clear."""
    failure_cost: Weight = 0.5
    """The cost of a death or a stall. If it outweighs what progress pays, the policy dawdles."""


class Snapshot(NamedTuple):
    moment: Moment
    observation: Info  # without its frame stack, a state would hide Mario's speed


@dataclass
class Spot:
    """A place where an attempt failed."""

    run_up: list[Snapshot]
    passed_at: int  # the x
    rate: FailureRate


@dataclass
class Attempt:
    """One emulator's episode: through a level as far as it gets, or a drill of one spot."""

    run_up: list[Snapshot]
    rate: FailureRate | None = None  # that hears how it ends: its spot's, or its kind of level's
    drill: bool = False
    true_start: bool = False
    passed_at: int = 0  # the x beyond the failure that it retries
    tries: int = 0  # that have failed there


def learnability(rate: FailureRate) -> float:
    """From 0 to 1: most is learned where half of the attempts fail (Rutherford et al., 2024)."""
    return 4 * rate.value * (1 - rate.value)


class EndlessLevels(VectorWrapper):
    """A batch that begins each next episode itself: in a new level, or just before a failure."""

    def __init__(
        self, make_senses: Callable[[int], Senses], settings: LevelSettings, num_envs: int
    ) -> None:
        super().__init__(env := make_senses(num_envs))
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._senses, self._mario, self._settings = env, env.mario, settings
        self._mario.sticky[:] = np.diff(np.floor(settings.sticky * np.arange(num_envs + 1)))
        self._players = math.ceil((1 - settings.drills) * num_envs)  # the first so many
        self._spots = deque[Spot](maxlen=SPOTS_KEPT * num_envs)
        self._rates = defaultdict[tuple[str, int], FailureRate](lambda: FailureRate(MEMORY, 2))
        self._attempts: dict[int, Attempt] = {}
        # Each one's furthest x, the x of its next mark, and its steps left to get there.
        self._furthest, self._marks, self._steps_left = np.zeros((3, num_envs), np.int64)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._random = Random(seed)
        observation, _ = self.env.reset(seed=seed)
        for machine in range(self.num_envs):
            self._new_level(machine, observation)
        return observation, {}

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        observation, _, terminated, truncated, info = self.env.step(actions)
        settings, xs, ends = self._settings, self._mario.distances, dict(self._mario.game.ends)
        gained = np.maximum(xs - self._furthest, 0)
        self._furthest += gained
        rewards = settings.pixel_reward * gained

        for machine in ((xs >= self._marks) & ~terminated).nonzero()[0].tolist():
            attempt = self._attempts[machine]
            self._set_mark(machine, xs[machine])
            if attempt.drill:
                truncated[machine] = xs[machine] >= attempt.passed_at
            else:
                attempt.run_up = [*attempt.run_up, self._snapshot(machine, observation)][-RUN_UP:]
        self._steps_left -= 1
        for machine in ((self._steps_left <= 0) & ~terminated).nonzero()[0].tolist():
            ends[machine], truncated[machine] = End.STALL, True
        for machine, end in ends.items():
            rewards[machine] += settings.flag_reward if end is End.CLEAR else -settings.failure_cost
        done = terminated | truncated
        ended = self._begin_again(done, ends, observation) if done.any() else {}
        return observation, rewards, terminated, truncated, ended | examples_in(info)

    def _begin_again(self, done: np.ndarray, ends: dict[int, End], observation: Info) -> Info:
        final_obs, words = np.full((2, self.num_envs), None, object)
        furthest, true_starts = self._furthest.copy(), done.copy()
        for machine in done.nonzero()[0].tolist():
            attempt, end = self._attempts[machine], ends.get(machine, End.CLEAR)
            final_obs[machine], words[machine] = row_of(observation, machine), end.value
            true_starts[machine], failed = attempt.true_start, end is not End.CLEAR
            if attempt.rate:
                attempt.rate.record(failed)
            retry = self._retry(attempt, furthest[machine]) if failed else None
            if machine >= self._players and self._spots:
                retry = self._drill()
            if retry:
                self._go_back(machine, retry, observation)
            else:
                self._new_level(machine, observation)
        final_info = {"x_pos": furthest, "end": words, "_x_pos": true_starts, "_end": true_starts}
        return {
            "final_obs": final_obs,
            "_final_obs": done,
            "final_info": final_info,
            "_final_info": done,
        }

    def _retry(self, failed: Attempt, x: int) -> Attempt | None:
        """A level goes on from before its failure, so that its later places are met as well."""
        if failed.drill:
            return None
        tries, passed_at = failed.tries + 1, failed.passed_at
        if x >= passed_at:
            tries, passed_at = 1, x + PAST
            self._spots.append(Spot(failed.run_up, passed_at, FailureRate(1, attempts=2)))
        if tries >= self._settings.tries:
            return None
        run_up = failed.run_up[: -self._random.randrange(1, RUN_UP)] or failed.run_up[:1]
        return Attempt(run_up, passed_at=passed_at, tries=tries)

    def _drill(self) -> Attempt:
        random = self._random
        spots = random.choices(self._spots, k=8)
        (spot,) = random.choices(spots, [learnability(each.rate) ** 2 for each in spots])
        return Attempt([random.choice(spot.run_up)], spot.rate, True, passed_at=spot.passed_at)

    def _new_level(self, machine: int, observation: Info) -> None:
        random = self._random
        while True:
            seed, difficulty = random.randrange(*SEEDS), random.random()
            rate = self._rates[outline(seed)[0], int(GRADES * difficulty)]
            if random.random() < max(learnability(rate), LEAST_SHARE):
                break
        game = LOST_LEVELS if random.random() < self._settings.lost_physics else ORIGINAL
        self._mario.begin({machine: generate(seed, difficulty)}, game)
        set_row(observation, machine, row_of(self._senses.first_observations([machine]), 0))
        start = self._snapshot(machine, observation)
        self._follow(machine, Attempt([start], rate, true_start=True))

    def _go_back(self, machine: int, attempt: Attempt, observation: Info) -> None:
        start = attempt.run_up[-1]
        self._mario.restore(machine, start.moment)
        self._senses.notice_game(machine)
        set_row(observation, machine, start.observation)
        self._follow(machine, attempt)

    def _follow(self, machine: int, attempt: Attempt) -> None:
        self._attempts[machine], x = attempt, self._mario.distances[machine]
        self._furthest[machine] = x
        self._set_mark(machine, x)

    def _set_mark(self, machine: int, x: int) -> None:
        """At a mark a level is due a snapshot, and a drill may be over."""
        attempt, mark = self._attempts[machine], x + SPACING
        self._marks[machine] = min(mark, attempt.passed_at) if attempt.drill else mark
        self._steps_left[machine] = self._settings.patience

    def _snapshot(self, machine: int, observation: Info) -> Snapshot:
        return Snapshot(self._mario.save(machine), row_of(observation, machine))
