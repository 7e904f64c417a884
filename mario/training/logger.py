"""The logger, which takes what happens in training to the display, the metrics and the curve."""

import math
import time
from collections.abc import Callable
from statistics import fmean
from typing import Any

from mario.algorithms.interface import Update
from mario.base import plugins
from mario.base.console import Display, duration, say
from mario.base.files import writing
from mario.envs.make import joint_name
from mario.evaluation.results import EvalResult, stage_table
from mario.training.budget import Budget
from mario.training.curve import draw_curve
from mario.training.heartbeat import Activity, Heartbeat
from mario.training.metrics import MetricsLog, Row, row_of
from mario.training.run import Run
from mario.training.run_files import RunFiles
from mario.training.wandb_log import WandbLog

SECONDS_BETWEEN_CURVES = 120
MOST_STAGES_SHOWN = 32


class Logger:
    """It touches no file until it is opened. Rows from before then wait."""

    def __init__(
        self,
        files: RunFiles,
        run: Run[Any, Any],
        budget: Budget,
        work: Callable[[int], float],
        callback: str | None,
        wandb: str | None,
    ) -> None:
        """`work` is the recipe's.

        `callback` names a user's own, which is given every row. `wandb` is a project.
        """
        self._wandb = WandbLog(wandb, files, run.settings) if wandb else None
        self._callback, self.asked_to_stop = callback, False
        self._files, self._run, self._counters, self._budget = files, run, run.counters, budget
        self._work = work
        self._log: MetricsLog | None = None
        self._waiting: list[Row] = []
        self._display, self._checks = Display(), {"greedy": "-"}
        self._outcome: str | None = None
        self._phase: str | None = None
        self._seconds_before_steps = 0.0  # of a search that the command begins with
        self._heartbeat = Heartbeat(files.metrics, Activity(self._target()))
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
        settings, start = run.settings, run.start
        origin = f"from {start.source} at step {run.start_step:,}" if start else "from scratch"
        say(
            f"Training {self._target()} {origin}: {settings.recipe} recipe, "
            f"preset {settings.preset}, guide {settings.guide}, seed {settings.seed}, "
            f"{settings.num_envs} environments, {run.agent.policy.device}."
        )

    def open(self) -> None:
        files = self._files
        files.outcome.unlink(missing_ok=True)
        self._log = MetricsLog(files.metrics, files.tensorboard, self._run.start_step)
        self._heartbeat.start()
        while self._waiting:
            self._store(self._waiting.pop(0))

    def update(self, update: Update | None, phase: str | None) -> None:
        self._run.count_time()
        self._phase = phase
        if self._counters.steps == self._run.start_step:
            self._seconds_before_steps = self._run.seconds
        if update is not None:
            self._write("update", self._row(update))
        searching = update is None and phase is not None
        search_steps = self._counters.search_steps if searching else None
        self._heartbeat.activity = Activity(self._target(), phase, search_steps)
        self._show(searching)
        if time.monotonic() >= self._curve_due:
            self._draw_curve()

    def evaluation(self, protocol: str, result: EvalResult, targets: tuple[str, ...]) -> None:
        """With no `targets`, the run's own were played."""
        self._run.count_time()
        row = {
            "target": joint_name(targets) if targets else self._target(),
            "protocol": protocol,
            "seconds": self._counters.seconds,
            "episodes": len(result.episodes),
            "clear_rate": result.clear_rate,
            "mean_score": result.mean_score,
            "mean_steps": fmean(episode.steps for episode in result.episodes),
        }
        more, words = self._run.scoreboard.check(protocol, result)
        held_out = bool(targets) and targets == self._run.settings.held_out
        if held_out:
            row["group"] = "held_out"
        played = "games won" if "lost_in" in more else "greedy"
        self._checks["held out" if held_out else played] = words
        if rates := more.get("stages"):
            table = f"\n{stage_table(rates)}" if len(rates) <= MOST_STAGES_SHOWN else ""
            say(f"Step {self._counters.steps:,}{', held out' if held_out else ''}: {words}{table}")
        self._write("evaluation", row | more)
        self._show()

    def finish(self, outcome: str) -> None:
        """Say how the run ended, for the dashboard. One that crashes never does."""
        if self._log is not None:
            with writing(self._files.outcome):
                self._files.outcome.write_text(f"{outcome}\n", encoding="utf-8")
        self._outcome = outcome
        self._show()

    def close(self) -> None:
        self._heartbeat.stop()
        self._display.close()
        if self._log is not None:
            self._log.close()
        self._draw_curve()
        if self._wandb is not None:
            self._wandb.close(self._outcome)

    def _write(self, kind: str, figures: Row) -> None:
        row = row_of(kind, self._counters.steps, figures)
        if self._log is None:
            self._waiting.append(row)
        else:
            self._store(row)
        if self._callback is not None:
            with plugins.blaming("callback", self._callback):
                answer = plugins.find("callback", self._callback)(row, self._run.agent)
                self.asked_to_stop |= bool(answer)

    def _store(self, row: Row) -> None:
        assert self._log is not None
        self._log.write(row)
        if self._wandb is not None:
            self._wandb.write(row)

    def _row(self, update: Update) -> Row:
        row: Row = {
            "target": self._target(),
            "seconds": self._counters.seconds,
            "seconds_left": self._seconds_left(),
            "steps_per_second": self._speed(),
            "episodes": self._counters.episodes,
        }
        row |= self._run.scoreboard.record(update.episodes)
        if update.episodes:
            row["mean_steps"] = fmean(episode.steps for episode in update.episodes)
        if self._phase:
            row |= {"phase": self._phase, "search_steps": self._counters.search_steps}
        return row | update.statistics

    def _target(self) -> str:
        settings = self._run.settings
        return joint_name(settings.stages or [settings.target])

    def _speed(self) -> float:
        return (self._counters.steps - self._run.start_step) / self._run.seconds

    def _seconds_left(self) -> float:
        """At most: the goal may be met sooner."""
        steps = self._run.start_step, self._counters.steps, self._budget.steps
        start, now, end = map(self._work, steps)
        for_steps = (self._run.seconds - self._seconds_before_steps) * (end - now) / (now - start)
        return max(0, min(for_steps, self._budget.seconds - self._run.seconds))

    def _show(self, searching: bool = False) -> None:
        counters = self._counters
        if searching:
            figures = {"searching, step": f"{counters.search_steps:,}"}
            if math.isfinite(left := self._budget.seconds - self._run.seconds):
                figures["left"] = f"<={duration(max(left, 0))}"
            self._display.show(figures)
        elif speed := self._speed():
            figures = {
                "step": f"{counters.steps:,}",
                "steps/s": f"{speed:,.0f}",
                "time": duration(counters.seconds),
                "left": f"<={duration(self._seconds_left())}",
            }
            figures |= self._run.scoreboard.shown()
            figures |= {"phase": self._phase} if self._phase else {}
            spent = self._run.seconds / (self._run.seconds + self._seconds_left())
            self._display.show(figures | self._checks, 1 if self._outcome == "solved" else spent)

    def _draw_curve(self) -> None:
        files = self._files
        if self._log is not None:
            draw_curve(files.metrics, files.target, files.curve)
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
