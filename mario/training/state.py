"""A run's state: all that changes as it goes on, which is what a checkpoint holds."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.agent.progress import Counters, Guidance
from mario.algorithms.interface import Update
from mario.base import seeds
from mario.base.errors import MarioError
from mario.config.settings import Lesson, Settings
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.search.route import Route
from mario.training.cloning import MOST_ROUTES


class RunState:
    def __init__(
        self, settings: Settings, start: Checkpoint | None, emulation: Emulation, device: str
    ) -> None:
        self._began, self.start = time.monotonic(), start
        self.first_optimizer: dict[str, Any] | None = None  # the state to carry on from
        self.cleared = False  # in the latest check
        self.counters = Counters(method=settings.algo) if start is None else start.counters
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
        if any(
            getattr(before, key) != getattr(settings, key) for key in ("lesson", "target", "stages")
        ):
            self._begin_lesson()
        if before.ppo.optimizer == settings.ppo.optimizer:
            self.first_optimizer = start.optimizer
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
        self.rom = self.agent.task.rom(self.agent.emulation)

    def count(self, update: Update) -> None:
        self._require_finite(update.statistics.values())
        self.counters.steps += update.steps
        self.counters.updates += 1
        self.counters.ppo_updates += update.algorithm == "ppo"
        self.counters.episodes += len(update.episodes)
        self.counters.method = self._method_after(update.algorithm)

    def forget_routes(self) -> None:
        """What they and any teachers cost stays counted."""
        costs = "search_steps", "teacher_steps", "teacher_seconds"
        kept = {name: getattr(self.guidance, name) for name in costs}
        self.guidance = Guidance(gain_step=self.counters.steps, **kept)

    def count_time(self) -> None:
        self.counters.seconds = self._earlier_seconds + self.seconds

    def checkpoint(self, optimizer: Any) -> Checkpoint:
        self.count_time()
        weights = self.agent.policy.state_dict()
        self._require_finite(tensor.sum().item() for tensor in weights.values())
        parts = self.counters, optimizer.state_dict(), self.generator.get_state()
        return Checkpoint(self.settings, weights, *parts, guidance=self.guidance, rom=self.rom)

    def take_route(self, route: Route) -> None:
        """Learn from this route and no other, unless the run is doing so already."""
        env, fitted = self.settings.env, route.in_action_set(self.settings.env.actions)
        if fitted is None or route.skip != env.skip:
            raise MarioError(
                f"The route needs the {route.action_set} actions and a skip of {route.skip}, and "
                f"this run has {env.actions} and {env.skip}. Start anew with --fresh or --out."
            )
        if self.guidance.route != list(fitted.actions):
            self.forget_routes()
            self.guidance.route, self.guidance.routes = list(fitted.actions), MOST_ROUTES
            self.guidance.phase = "imitate" if self.settings.practice.imitate else "widen"

    @cached_property
    def rom(self) -> str | None:
        return self.agent.task.rom(self.agent.emulation)

    def _method_after(self, algorithm: str) -> str:
        """Weights that have once had a teacher or a route are never called PPO's alone."""
        before = self.counters.method
        if algorithm != "ppo":
            return algorithm
        if self.settings.guide == "teachers" or before == "distillation+ppo":
            return "distillation+ppo"
        routed = self.settings.guide == "search" and self.guidance.route
        return "search+ppo" if routed or before in ("imitation", "search+ppo") else "ppo"

    def _require_finite(self, numbers: Iterable[float]) -> None:
        if not all(map(math.isfinite, numbers)):
            raise MarioError(
                f"The loss turned NaN or infinite after step {self.counters.steps:,}, so training "
                "has stopped. The last good checkpoint is untouched."
            )

    def _begin_lesson(self) -> None:
        counters = self.counters
        counters.lesson_start, self.cleared = counters.steps, False
        self.forget_routes()
        counters.best_x, counters.recent_clears, counters.recent_scores = 0, [], []
