"""The runner: the one training loop, for every target and every algorithm."""

import math
from collections.abc import Callable
from pathlib import Path

from mario.agent import checkpoint
from mario.algorithms.interface import Update
from mario.base import seeds
from mario.base.console import say
from mario.base.signals import Interrupted, Signals
from mario.envs.smb.targets import STAGES
from mario.evaluation.episodes import Evaluator, evaluate
from mario.evaluation.results import EvalResult
from mario.training.budget import Budget
from mario.training.goals import Goal, Until, Verdict
from mario.training.guides import GuideMaker
from mario.training.kept_clear import KeptClear, sticky_rate
from mario.training.logger import Logger
from mario.training.run_files import RunFiles
from mario.training.state import RunState
from mario.training.uploader import Uploader

CLOSING_GAMES = 16


class Runner:
    def __init__(
        self,
        state: RunState,
        make_guide: GuideMaker,
        files: RunFiles,
        budget: Budget,
        until: Until,
        uploader: Uploader | None = None,
        callback: str | None = None,
        new_evaluator: Callable[..., Evaluator] = Evaluator,
    ) -> None:
        self.state, self.counters, self.solved = state, state.counters, False
        self._files, self._budget, self._until, self._uploader = files, budget, until, uploader
        self._make_guide, self._guide = make_guide, make_guide(state)
        if state.first_optimizer is not None:
            self._guide.optimizer.load_state_dict(state.first_optimizer)
        if kept := files.make_way(state.start.source if state.start else None):
            say(f"The earlier run of {files.target} is now in {kept}.")
        self.clear, self._signals = KeptClear(files, state.settings, state.rom), Signals()
        stages = [state.agent.on(stage) for stage in state.settings.stages]
        self._evaluator = new_evaluator(*stages or [state.agent])
        self._logger = Logger(files, state, budget, callback)
        self._verdict = Verdict(cleared=False, met=False)  # the latest
        self._saved_step = self._evaluated_step = self.counters.steps
        self._saved_seconds, self._unsaved = state.seconds, False

    def run(self) -> None:
        """Train until the goal is met or the budget is spent. A signal saves, and then raises."""
        with self._signals.caught():
            try:
                self._loop()
                self._play_whole_games()
                self._logger.finish("solved" if self.solved else "out of budget")
            except Interrupted:
                self._guide.close()  # first, so that no worker changes what is being saved
                checkpoint.write(self._checkpoint(), self._files.latest)
                self._logger.finish("interrupted")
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
                update = self._log(algorithm.update(batch, self.counters.steps))
            if self._evaluation_due(update):
                self._evaluate()
            if self._save_due():
                self._save()
            if self._uploader and self._uploader.due():
                self._save()
                self._uploader.start_midway(self._files.latest)
        self._save()

    @property
    def result(self) -> Path:
        return (self.solved and self._files.existing()) or self._files.latest

    @property
    def _goal(self) -> Goal:
        state, best_rate = self.state, sticky_rate(self.clear.record) or 0
        return self._until.goal(state.agent.task, state.settings, self.counters.steps, best_rate)

    def _log(self, update: Update | None) -> Update | None:
        """Count and log an update. One of no steps, such as a search's, only wants saving."""
        self._unsaved |= update is not None
        update = self._guide.review(update) if update and update.steps else None
        if update is not None:
            self.state.count(update)
        self._logger.update(update)
        return update

    def _finished(self) -> bool:
        out_of_budget = self._steps_left() <= 0 or self.state.seconds >= self._budget.seconds
        return out_of_budget or self._logger.asked_to_stop or (self.solved and self._until.stops)

    def _steps_left(self) -> int:
        return int(min(self._budget.steps, self._lesson_end()) - self.counters.steps)

    def _lesson_end(self) -> float:
        return self.counters.lesson_start + (self.state.lesson.steps or math.inf)

    def _evaluation_due(self, update: Update | None) -> bool:
        if update and update.worth_checking and not self.solved:
            return True
        spacing = self._goal.spacing(self._verdict, self.counters.recent_clears)
        interval = self.state.settings.evaluation.every * spacing
        return (
            self.counters.steps // interval > self._evaluated_step // interval or self._finished()
        )

    def _evaluate(self) -> None:
        self._verdict = verdict = self._goal.judge(self._measure)
        self._evaluated_step, self.state.cleared = self.counters.steps, verdict.cleared
        if self.state.on_last_lesson:
            self.solved |= verdict.met
            if verdict.cleared:
                with self._signals.deferred():
                    self.clear.offer(verdict.record, self._checkpoint)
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

    def _play_whole_games(self) -> None:
        """A network that has learned every stage ends by showing where its games are lost."""
        if self.state.settings.stages == STAGES and self.counters.steps > self.state.start_step:
            seed = seeds.derive(seeds.Use.CHECKS_IN_TRAINING, self.state.settings.seed)
            games = evaluate(self.state.agent.on("game"), "varied", CLOSING_GAMES, seed)
            self._logger.evaluation("varied", games)
            say(f"Of {CLOSING_GAMES} whole games, it won {games.clear_rate:.0%}.")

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
        since = self.counters.steps - self._saved_step, self.state.seconds - self._saved_seconds
        return self._unsaved and self._budget.save_due(*since)

    def _save(self) -> None:
        with self._signals.deferred():
            checkpoint.write(self._checkpoint(), self._files.latest)
        self._saved_step, self._saved_seconds = self.counters.steps, self.state.seconds
        self._unsaved = False

    def _checkpoint(self) -> checkpoint.Checkpoint:
        return self.state.checkpoint(self._guide.optimizer)
