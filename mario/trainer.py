"""Everything that changes as a run goes on, and the steps that change it."""

import math
import time
from dataclasses import replace
from pathlib import Path

import torch

from mario import checkpoint, seeds
from mario.agent import Agent, spaces_of
from mario.checkpoint import Checkpoint, Counters, Guidance
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.errors import MarioError
from mario.evaluation import EvalResult, Evaluator
from mario.learning import Venue, here, make_learner
from mario.presets import Lesson, Settings
from mario.rl.learners import Learner, Rest
from mario.rl.rollout import Update

RECENT_EPISODES = 100


class Trainer:
    def __init__(
        self,
        settings: Settings,
        start: Checkpoint | None,
        emulation: Emulation,
        device: str,
        venue: Venue = here,
    ) -> None:
        self._began, self._venue = time.monotonic(), venue
        self.counters = Counters() if start is None else start.counters
        self.guidance = Guidance() if start is None else start.guidance
        self.start_step, self._earlier_seconds = self.counters.steps, self.counters.seconds
        if start and (start.settings.lesson, start.settings.target) != (
            settings.lesson,
            settings.target,
        ):
            self._begin_lesson()
        if start and (start.settings.target, start.settings.env.skip) != (
            settings.target,
            settings.env.skip,
        ):  # then its route is of no use
            self.guidance = Guidance(search_steps=self.guidance.search_steps)
        _check_lessons(settings, emulation)

        self.settings = settings
        device = device if settings.algo == "ppo" else "cpu"
        if start is None:
            self.agent = Agent(self.settings, emulation, device)
        else:
            self.agent = Agent.restore(replace(start, settings=self.settings), emulation, device)
        seed = seeds.derive(seeds.Use.LEARNING, settings.seed, self.counters.steps)
        self._generator = torch.Generator().manual_seed(seed)
        self._learner = self._make_learner()
        self._evaluator = Evaluator(self.agent)
        if start is not None and start.optimizer is not None:
            self._learner.optimizer.load_state_dict(start.optimizer)
        if start and start.random_state is not None and start.settings.seed == settings.seed:
            self._generator.set_state(start.random_state)

    @property
    def seconds(self) -> float:
        """Spent by this process. The counters hold the run's total."""
        return time.monotonic() - self._began

    @property
    def lesson(self) -> Lesson:
        return self.settings.curriculum[self.settings.lesson]

    @property
    def on_last_lesson(self) -> bool:
        return self.settings.lesson == len(self.settings.curriculum) - 1

    def next_lesson(self) -> None:
        self._begin_lesson()
        self.agent.settings = self.settings = self.settings.for_lesson(self.settings.lesson + 1)
        self.agent.task = find_task(self.settings.target)
        optimizer = self._learner.optimizer.state_dict()
        self.close()
        self._learner = self._make_learner()
        self._learner.optimizer.load_state_dict(optimizer)

    def prepare(self, most_steps: int) -> Rest:
        """As a Learner's `prepare`, and the rest of the turn also keeps the counters."""
        learn = self._learner.prepare(self.counters.steps, most_steps)
        return lambda: self._count(learn())

    def evaluate(self, protocol: str, episodes: int) -> EvalResult:
        counters = self.counters
        seed = seeds.derive(seeds.Use.CHECKS_IN_TRAINING, self.settings.seed, counters.evaluations)
        result = self._evaluator.evaluate(protocol, episodes, seed)
        counters.evaluations += 1
        counters.evaluation_steps += sum(episode.steps for episode in result.episodes)
        self._count_time()
        return result

    def save(self, path: Path) -> None:
        self._count_time()
        weights = self.agent.policy.state_dict()
        self._require_finite(*(tensor.sum().item() for tensor in weights.values()))
        optimizer, random_state = self._learner.optimizer.state_dict(), self._generator.get_state()
        parts = self.settings, weights, self.counters, optimizer, random_state
        checkpoint.write(Checkpoint(*parts, guidance=self.guidance), path)

    def close(self) -> None:
        self._evaluator.close()
        self._learner.close()

    def _make_learner(self) -> Learner:
        step = self.counters.steps
        return make_learner(self.agent, self.guidance, self._venue, step, self._generator)

    def _count(self, update: Update | None) -> Update | None:
        self._count_time()
        if update is None:
            return None
        self._require_finite(*update.statistics.values())
        counters = self.counters
        counters.steps += update.steps
        counters.updates += 1
        counters.episodes += len(update.episodes)
        for episode in update.episodes:
            counters.recent_scores.append(episode.reward)
            if self.agent.task.has_flag:
                counters.best_x = max(counters.best_x, int(episode.info["x_pos"]))
                counters.recent_clears.append(episode.info["end"] == "clear")
        del counters.recent_clears[:-RECENT_EPISODES], counters.recent_scores[:-RECENT_EPISODES]
        return update

    def _require_finite(self, *numbers: float) -> None:
        if not all(map(math.isfinite, numbers)):
            raise MarioError(
                f"The loss turned NaN or infinite after step {self.counters.steps:,}, so training "
                "has stopped. The last good checkpoint is untouched."
            )

    def _begin_lesson(self) -> None:
        counters = self.counters
        counters.lesson_start, counters.best_rate = counters.steps, 0
        counters.best_x, counters.recent_clears, counters.recent_scores = 0, [], []

    def _count_time(self) -> None:
        self.counters.seconds = self._earlier_seconds + self.seconds


def _check_lessons(settings: Settings, emulation: Emulation) -> None:
    """Fail now, not hours in, if one network can't take them all."""
    if len(settings.curriculum) > 1:
        first, *others = (settings.for_lesson(i) for i in range(len(settings.curriculum)))
        expected = spaces_of(first, emulation)
        for number, other in enumerate(others, 2):
            alike = find_task(other.target).protocols == find_task(first.target).protocols
            if not alike or spaces_of(other, emulation) != expected:
                raise MarioError(
                    f"Lesson {number} ({other.target}) has other observations or actions than "
                    f"lesson 1 ({first.target}), so one network can't learn both."
                )
