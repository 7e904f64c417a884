"""A run's state: all that changes as it goes on, which is what a checkpoint holds."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

import torch

from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint, Counters, Guidance
from mario.algorithms.interface import Optimizer, Update
from mario.base import seeds
from mario.base.errors import MarioError
from mario.config.settings import Lesson, Settings
from mario.envs.make import find_task
from mario.envs.task import Emulation


class RunState:
    def __init__(
        self, settings: Settings, start: Checkpoint | None, emulation: Emulation, device: str
    ) -> None:
        self._began, self.start = time.monotonic(), start
        self.counters = Counters() if start is None else start.counters
        self.guidance = Guidance() if start is None else start.guidance
        self.start_step, self._earlier_seconds = self.counters.steps, self.counters.seconds
        seed = seeds.derive(seeds.Use.LEARNING, settings.seed, self.counters.steps)
        self.generator = torch.Generator().manual_seed(seed)
        device = device if settings.algo == "ppo" else "cpu"
        if start is None:
            self.agent = Agent(settings, emulation, device)
            return
        self.agent = Agent.restore(replace(start, settings=settings), emulation, device)
        before = start.settings
        if (before.lesson, before.target) != (settings.lesson, settings.target):
            self._begin_lesson()
        if (before.target, before.env.skip) != (settings.target, settings.env.skip):
            self.guidance = Guidance(search_steps=self.guidance.search_steps)
        if start.random_state is not None and before.seed == settings.seed:
            self.generator.set_state(start.random_state)

    @property
    def settings(self) -> Settings:
        return self.agent.settings

    @property
    def lesson(self) -> Lesson:
        return self.settings.curriculum[self.settings.lesson]

    @property
    def on_last_lesson(self) -> bool:
        return self.settings.lesson == len(self.settings.curriculum) - 1

    @property
    def seconds(self) -> float:
        """The time that this process has spent. The counters hold the run's total."""
        return time.monotonic() - self._began

    def episodes_seed(self) -> int:
        """A seed for training environments that are made now."""
        return seeds.derive(seeds.Use.TRAINING_EPISODES, self.settings.seed, self.counters.steps)

    def next_lesson(self) -> None:
        self._begin_lesson()
        self.agent.settings = self.settings.for_lesson(self.settings.lesson + 1)
        self.agent.task = find_task(self.settings.target)

    def count(self, update: Update) -> None:
        self._require_finite(update.statistics.values())
        self.counters.steps += update.steps
        self.counters.updates += 1
        self.counters.episodes += len(update.episodes)

    def count_time(self) -> None:
        self.counters.seconds = self._earlier_seconds + self.seconds

    def checkpoint(self, optimizer: Optimizer) -> Checkpoint:
        self.count_time()
        weights = self.agent.policy.state_dict()
        self._require_finite(tensor.sum().item() for tensor in weights.values())
        parts = self.counters, optimizer.state_dict(), self.generator.get_state()
        return Checkpoint(self.settings, weights, *parts, guidance=self.guidance)

    def _require_finite(self, numbers: Iterable[float]) -> None:
        if not all(map(math.isfinite, numbers)):
            raise MarioError(
                f"The loss turned NaN or infinite after step {self.counters.steps:,}, so training "
                "has stopped. The last good checkpoint is untouched."
            )

    def _begin_lesson(self) -> None:
        counters = self.counters
        counters.lesson_start, counters.best_rate = counters.steps, 0
        counters.best_x, counters.recent_clears, counters.recent_scores = 0, [], []
