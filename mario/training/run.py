"""A run: all that changes as training goes on, which is what a checkpoint holds."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import msgspec
import torch

from mario.agent.agent import Agent, spaces_of
from mario.agent.checkpoint import Checkpoint
from mario.agent.progress import Command, Counters
from mario.algorithms.interface import Update
from mario.algorithms.own_loss import OwnLoss
from mario.base import seeds
from mario.base.errors import MarioError
from mario.config.settings import Lesson, S
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.training.goals import Verdict
from mario.training.learners import Learners
from mario.training.scoreboards import SCOREBOARDS, Scoreboard

T = TypeVar("T")


class Run(Generic[S, T]):
    """Its settings and its `state` are of the types that its recipe names."""

    def __init__(
        self,
        settings: S,
        state_type: type[T],
        start: Checkpoint | None,
        emulation: Emulation,
        device: str,
    ) -> None:
        self._began, self.start, self.learners = time.monotonic(), start, Learners()
        self.counters = Counters(method=settings.algo) if start is None else replace(start.counters)
        self.history: list[Command] = [] if start is None else [*start.history]
        self.start_step, self._earlier_seconds = self.counters.steps, self.counters.seconds
        self.state, self.verdict = state_type(), Verdict()  # that of the latest check
        seed = seeds.derive(seeds.Use.LEARNING, settings.seed, self.counters.steps)
        self.generator = torch.Generator().manual_seed(seed)
        if start is None:
            self.agent = Agent(settings, emulation, device)
        else:
            self.agent = Agent.restore(replace(start, settings=settings), emulation, device)
        self.scoreboard: Scoreboard = SCOREBOARDS[self.agent.task.goal]()
        self.own_loss = self._new_own_loss()
        if start is not None:
            self._carry_on(start)

    @property
    def settings(self) -> S:
        return cast(S, self.agent.settings)

    @settings.setter
    def settings(self, settings: S) -> None:
        self.agent.settings = settings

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

    @cached_property
    def rom(self) -> str | None:
        return self.agent.task.rom(self.agent.emulation)

    def episodes_seed(self) -> int:
        """A seed for training environments that are made now."""
        return seeds.derive(seeds.Use.TRAINING_EPISODES, self.settings.seed, self.counters.steps)

    def next_lesson(self) -> None:
        self.settings = self.settings.for_lesson(self.settings.lesson + 1)
        self.agent.task = find_task(self.settings.target)
        self.rom = self.agent.task.rom(self.agent.emulation)
        self.counters.lesson_start, self.verdict = self.counters.steps, Verdict()
        self.state, self.scoreboard = type(self.state)(), type(self.scoreboard)()

    def count(self, update: Update, method: str) -> None:
        self._require_finite(update.statistics.values())
        self.counters.steps += update.steps
        self.counters.updates += 1
        self.counters.ppo_updates += update.algorithm == "ppo"
        self.counters.episodes += len(update.episodes)
        self.counters.method = method

    def count_time(self) -> None:
        self.counters.seconds = self._earlier_seconds + self.seconds

    def checkpoint(self, algorithm_state: dict[str, Any], command: Command) -> Checkpoint:
        """`command` is the one that is running."""
        self.count_time()
        weights = self.agent.policy.state_dict()
        self._require_finite(tensor.sum().item() for tensor in weights.values())
        if self.own_loss is not None:
            algorithm_state = algorithm_state | {"own_loss": self.own_loss.state_dict()}
        return Checkpoint(
            self.settings,
            weights,
            self.counters,
            algorithm_state,
            self.generator.get_state(),
            rom=self.rom,
            state=msgspec.to_builtins(self.state),
            scoreboard=msgspec.to_builtins(self.scoreboard),
            history=[*self.history, replace(command, stop_step=self.counters.steps)],
        )

    def _new_own_loss(self) -> OwnLoss | None:
        """The run holds a user's loss, so that it outlasts each phase's and lesson's algorithm."""
        agent, settings = self.agent, self.settings
        if settings.auxiliary.loss is None:
            return None
        seed = seeds.derive(seeds.Use.OWN_LOSS, settings.seed)
        return OwnLoss(
            settings.auxiliary, agent.policy, *spaces_of(settings, agent.emulation), seed
        )

    def _carry_on(self, start: Checkpoint) -> None:
        before, now = start.settings, self.settings
        if (before.lesson, before.target, before.stages) != (now.lesson, now.target, now.stages):
            self.counters.lesson_start = self.counters.steps
        else:
            # A file from before version 5 has the counts of both kinds of scoreboard.
            names = vars(self.scoreboard).keys() & start.scoreboard.keys()
            counts = {name: start.scoreboard[name] for name in names}
            self.scoreboard = start.converted(counts, type(self.scoreboard))
            if before.recipe == now.recipe:
                self.state = start.state_as(type(self.state))
        if self.own_loss is not None and (saved := (start.optimizer or {}).get("own_loss")):
            self.own_loss.load_state_dict(saved)
        if start.random_state is not None and before.seed == now.seed:
            self.generator.set_state(start.random_state)

    def _require_finite(self, numbers: Iterable[float]) -> None:
        if not all(map(math.isfinite, numbers)):
            raise MarioError(
                f"The loss turned NaN or infinite after step {self.counters.steps:,}, so training "
                "has stopped. The last good checkpoint is untouched."
            )
