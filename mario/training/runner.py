"""The runner: the one training loop, for every target and every recipe."""

import math
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mario.agent import checkpoint
from mario.agent.progress import Command, Record
from mario.algorithms.interface import Update
from mario.base.console import say
from mario.base.signals import Interrupted, Signals
from mario.training import history
from mario.training.budget import Budget
from mario.training.checks import Checks
from mario.training.goals import Goal
from mario.training.kept import KeptPolicy
from mario.training.learners import Learners
from mario.training.logger import Logger
from mario.training.recipe import Recipe
from mario.training.run import Run
from mario.training.run_files import RunFiles, replay_beside
from mario.training.uploader import Uploader

# Steps after which the kept policy is challenged anyway, in case the command is killed.
CHALLENGE_EVERY = 500_000


class Runner:
    def __init__(
        self,
        run: Run[Any, Any],
        recipe: Recipe[Any, Any],
        command: Command,
        files: RunFiles,
        budget: Budget,
        uploader: Uploader | None = None,
        callback: str | None = None,
        watcher: Callable[[], None] | None = None,
        wandb: str | None = None,
    ) -> None:
        """`watcher` is called before each iteration."""
        self.run, self.counters, self.solved = run, run.counters, False
        self._recipe, self._command, self._files, self._budget = recipe, command, files, budget
        self._uploader, self._watcher, self._signals = uploader, watcher, Signals()
        self._phases = recipe.phases(run)
        if run.start and (state := recipe.algorithm_state(run.start, run.settings)):
            self._phases.algorithm.load_state_dict(state)
        if run.start and run.start.source:
            self._phases.load_replay(replay_beside(run.start.source))
        if moved := files.make_way(run.start.source if run.start else None):
            say(f"The earlier run of {files.target} is now in {moved}.")
        self.kept = KeptPolicy(files, run, self.goal.yardstick)
        work = partial(recipe.work, run.settings)
        self._logger = Logger(files, run, budget, work, callback, wandb)
        self._checks = Checks(run, self._logger)
        self._saved_step = self._checked_step = self._offered_step = self.counters.steps
        self._saved_seconds, self._unsaved = run.seconds, False
        self._latest_record: Record | None = None  # as the command ended
        self._writing = False  # a command that changes nothing of a run rewrites none of its files

    def train(self) -> None:
        """Train until the goal is met or the budget is spent. A signal saves, and then raises."""
        with self._signals.caught():
            try:
                self._loop()
                self._finish()
            except Interrupted as stop:
                self._stop()
                if stop.signal_number == signal.SIGINT:
                    self._last_offer()
                raise
            finally:
                for part in (self._phases.algorithm, self._checks, self._logger, self._uploader):
                    if part is not None:
                        part.close()

    def _loop(self) -> None:
        if not self._files.latest.exists():
            self._begin_writing()
            self._save()
        if self.run.start is not None:
            self._check()
            self.solved |= self._already_solved()
        while not self._finished():
            if self._watcher:
                self._watcher()
            phase = self._phases.next()
            batch = phase.collect(self._steps_left())
            with self._signals.deferred():
                update = self._log(phase.update(batch, self.counters.steps))
            if self._check_due(update):
                self._check()
            if self._save_due():
                self._save()
            if self._uploader and self._uploader.due():
                self._save()
                self._uploader.start_midway(self._files.latest)

    @property
    def goal(self) -> Goal:
        return self._recipe.goal(self.run)

    @property
    def result(self) -> Path:
        """The kept policy if that meets the goal, and else the latest."""
        kept, goal = self.kept, self.goal
        meets = self.solved and kept.exists and (kept.is_latest or goal.met_by(kept.record))
        return self._files.clear if meets else self._files.latest

    @property
    def record(self) -> Record | None:
        """How well the result does, if that has been measured."""
        if self.result == self._files.clear and not self.kept.is_latest:
            return self.kept.record
        kept = self.kept.record if self.kept.is_latest else None
        return self._latest_record or kept

    def _log(self, update: Update | None) -> Update | None:
        """Count and log an update. One of no steps, such as a search's, only wants saving."""
        if update is not None:
            self._begin_writing()
            self._checks.forget()
            self._unsaved = True
        update = self._phases.review(update) if update and update.steps else None
        if update is not None:
            self.run.count(update, self._recipe.method(self.run, update.algorithm))
        self._logger.update(update, self._phases.name)
        return update

    def _already_solved(self) -> bool:
        """Whether the same command ended with its goal met. A new check may miss that by chance."""
        run, until, outcome = self.run, self._recipe.request.until, self._files.outcome
        if self._writing or not (until.stops and run.history and outcome.exists()):
            return False
        if self.goal.yardstick and until.score is None and not run.verdict.keepable:
            return False  # it no longer clears, as when its level has been edited
        same = history.same_aim(run.history[-1], self._command)
        return same and outcome.read_text(errors="replace").strip() == "solved"

    def _finished(self) -> bool:
        out_of_budget = self._steps_left() <= 0 or self.run.seconds >= self._budget.seconds
        stops = self._recipe.request.until.stops
        return out_of_budget or self._logger.asked_to_stop or (self.solved and stops)

    def _steps_left(self) -> int:
        return int(min(self._budget.steps, self._lesson_end()) - self.counters.steps)

    def _lesson_end(self) -> float:
        return self.counters.lesson_start + (self.run.lesson.steps or math.inf)

    def _check_due(self, update: Update | None) -> bool:
        if update and update.worth_checking and not self.solved:
            return True
        spacing = self.goal.spacing(self.run.verdict)
        interval = self.run.settings.evaluation.every * spacing
        return self.counters.steps // interval > self._checked_step // interval or self._finished()

    def _check(self) -> None:
        run, step = self.run, self.counters.steps
        run.verdict = verdict = self.goal.judge(self._checks.measure, self.kept.best)
        self._checks.measure_held_out()
        self._checked_step = step
        if run.on_last_lesson:
            self.solved |= verdict.met
            overdue = step - self._offered_step >= CHALLENGE_EVERY
            if verdict.promising or overdue or not self.kept.exists:
                self._offer()
        elif verdict.met or step >= self._lesson_end():
            self._next_lesson()

    def _offer(self) -> None:
        """Let the latest weights try for the kept policy's place."""
        yardstick = self.goal.yardstick if self.run.on_last_lesson else None
        may_write = self._writing or not self._files.clear.exists()
        if yardstick and self.run.verdict.keepable and may_write:
            self.kept.offer(yardstick, self._checks, self._checkpoint)
            self._offered_step = self.counters.steps

    def _finish(self) -> None:
        """A command that trained ends by measuring its latest weights beside the kept ones."""
        if self.counters.steps > self._checked_step:
            self._check()
        if self.counters.steps > self._offered_step:
            self._save()  # first, since those episodes take a while
            self._offer()
        if yardstick := self.goal.yardstick:
            self._latest_record = self._checks.known_record(yardstick)
        timed_out = self.run.seconds >= self._budget.seconds
        cut_short = timed_out or self._logger.asked_to_stop
        self._command = replace(self._command, ran_its_course=not cut_short)
        self._save(last=True)
        self._logger.finish("solved" if self.solved else "out of budget")

    def _stop(self) -> None:
        self._phases.algorithm.close()  # first, so that no worker changes what is being saved
        if self._writing:
            checkpoint.write(self._checkpoint(), self._files.latest)
            self._phases.save_replay(self._files.replay, last=True)
        self._logger.finish("interrupted")
        say(f"Interrupted. Step {self.counters.steps:,} is saved in {self._files.latest}.")

    def _last_offer(self) -> None:
        """Ctrl-C is the usual end of a run with no goal, so its latest weights get their chance."""
        if not (self.kept.exists and self.counters.steps > self._offered_step):
            return
        say("Measuring its weights beside the kept policy. Press Ctrl-C again to skip that.")
        self._checks.close()
        self.run.learners = Learners()  # any workers were stopped in the middle of something
        with suppress(Interrupted), Signals().caught():
            self.run.verdict = self.goal.judge(self._checks.measure, self.kept.best)
            self._offer()

    def _next_lesson(self) -> None:
        with self._signals.deferred():
            state = self._phases.algorithm.state_dict()
            self._phases.algorithm.close()
            self._checks.close()
            self.run.next_lesson()
            self._phases = self._recipe.phases(self.run)
            self._phases.algorithm.load_state_dict(state)
        self._save()
        settings = self.run.settings
        say(f"Step {self.counters.steps:,}: on to lesson {settings.lesson + 1}, {settings.target}.")

    def _begin_writing(self) -> None:
        if not self._writing:
            self._writing = True
            self.kept.set_aside_misfit()
            self._logger.open()

    def _save_due(self) -> bool:
        since = self.counters.steps - self._saved_step, self.run.seconds - self._saved_seconds
        return self._unsaved and self._budget.save_due(*since)

    def _save(self, last: bool = False) -> None:
        if self._writing:
            with self._signals.deferred():
                checkpoint.write(self._checkpoint(), self._files.latest)
                self._phases.save_replay(self._files.replay, last)
        self._saved_step, self._saved_seconds = self.counters.steps, self.run.seconds
        self._unsaved = False

    def _checkpoint(self) -> checkpoint.Checkpoint:
        return self.run.checkpoint(self._phases.algorithm.state_dict(), self._command)
