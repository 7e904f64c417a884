"""The runner: the one training loop, for every target and every algorithm."""

import math
from pathlib import Path

from mario.agent import checkpoint
from mario.base import seeds
from mario.base.console import say
from mario.base.signals import Interrupted, Signals
from mario.evaluation.episodes import EvalResult, Evaluator
from mario.training.budget import Budget
from mario.training.goals import Goal, Until, Verdict
from mario.training.guides import GuideMaker
from mario.training.logger import Logger
from mario.training.run_files import RunFiles
from mario.training.state import RunState
from mario.training.uploader import Uploader


class Runner:
    def __init__(
        self,
        state: RunState,
        make_guide: GuideMaker,
        files: RunFiles,
        budget: Budget,
        until: Until,
        uploader: Uploader | None = None,
    ) -> None:
        self.state, self.counters, self.solved = state, state.counters, False
        self._files, self._budget, self._until, self._uploader = files, budget, until, uploader
        self._make_guide, self._guide = make_guide, make_guide(state)
        if state.start is not None and state.start.optimizer is not None:
            self._guide.optimizer.load_state_dict(state.start.optimizer)
        if kept := files.make_way(state.start.source if state.start else None):
            say(f"The earlier run of {files.target} is now in {kept}.")
        self._evaluator, self._signals = Evaluator(state.agent), Signals()
        self._logger = Logger(files, state, budget)
        self._verdict = Verdict(cleared=False, met=False)  # the latest
        self._saved_step = self._evaluated_step = self.counters.steps
        self._saved_seconds = state.seconds

    def run(self) -> None:
        """Train until the goal is met or the budget is spent. A signal saves, and then raises."""
        with self._signals.caught():
            try:
                self._loop()
            except Interrupted:
                self._guide.close()  # first, so that no worker changes what is being saved
                self._write(self._files.latest)
                say(f"Interrupted. Step {self.counters.steps:,} is saved in {self._files.latest}.")
                raise
            finally:
                for part in (self._guide, self._evaluator, self._logger, self._uploader):
                    if part is not None:
                        part.close()

    def _loop(self) -> None:
        self._save()
        if self.state.start is not None:
            self._evaluate()
        while not self._finished():
            algorithm = self._guide.algorithm()
            batch = algorithm.collect(self._steps_left())
            with self._signals.deferred():
                update = algorithm.update(batch, self.counters.steps)
                if update is not None:
                    self.state.count(update := self._guide.review(update))
                self._logger.update(update)
            if self._evaluation_due() or (update and update.worth_checking):
                self._evaluate()
            if self._save_due():
                self._save()
            if self._uploader and self._uploader.due():
                self._save()
                self._uploader.start_midway(self._files.latest)
        self._save()

    @property
    def result(self) -> Path:
        return self._files.clear if self.solved else self._files.latest

    @property
    def _best_rate(self) -> float:
        return self.counters.best_rate if self._files.clear.exists() else 0

    @property
    def _goal(self) -> Goal:
        return self._until.goal(self.state.agent.task, self.state.settings, self._best_rate)

    def _finished(self) -> bool:
        out_of_budget = self._steps_left() <= 0 or self.state.seconds >= self._budget.seconds
        return out_of_budget or (self.solved and self._until.stops)

    def _steps_left(self) -> int:
        return int(min(self._budget.steps, self._lesson_end()) - self.counters.steps)

    def _lesson_end(self) -> float:
        return self.counters.lesson_start + (self.state.lesson.steps or math.inf)

    def _evaluation_due(self) -> bool:
        spacing = self._goal.spacing(self._verdict, self.counters.recent_clears)
        interval = self.state.settings.evaluation.every * spacing
        return (
            self.counters.steps // interval > self._evaluated_step // interval or self._finished()
        )

    def _evaluate(self) -> None:
        self._verdict = verdict = self._goal.judge(self._measure)
        self._evaluated_step = self.counters.steps
        if self.state.on_last_lesson:
            self.solved |= verdict.met
            if verdict.improves_on(self._best_rate):
                self.counters.best_rate = verdict.rate
                with self._signals.deferred():
                    self._write(self._files.clear)
                self._save()  # or after a crash, a worse policy could replace that one
        elif verdict.met or self.counters.steps >= self._lesson_end():
            self._next_lesson()

    def _measure(self, protocol: str, episodes: int) -> EvalResult:
        counters, settings = self.counters, self.state.settings
        seed = seeds.derive(seeds.Use.CHECKS_IN_TRAINING, settings.seed, counters.evaluations)
        result = self._evaluator.evaluate(protocol, episodes, seed)
        counters.evaluations += 1
        counters.evaluation_steps += sum(episode.steps for episode in result.episodes)
        self._logger.evaluation(protocol, result)
        return result

    def _next_lesson(self) -> None:
        with self._signals.deferred():
            optimizer = self._guide.optimizer.state_dict()
            self._guide.close()
            self._evaluator.close()
            self.state.next_lesson()
            self._guide = self._make_guide(self.state)
            self._guide.optimizer.load_state_dict(optimizer)
        self._save()
        settings = self.state.settings
        say(f"Step {self.counters.steps:,}: on to lesson {settings.lesson + 1}, {settings.target}.")

    def _save_due(self) -> bool:
        steps = self.counters.steps - self._saved_step
        return self._budget.save_due(steps, self.state.seconds - self._saved_seconds)

    def _save(self) -> None:
        with self._signals.deferred():
            self._write(self._files.latest)
        self._saved_step, self._saved_seconds = self.counters.steps, self.state.seconds

    def _write(self, path: Path) -> None:
        checkpoint.write(self.state.checkpoint(self._guide.optimizer), path)
