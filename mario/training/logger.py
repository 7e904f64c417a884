"""The logger, which takes what happens in training to the display, the metrics and the curve."""

import time
from collections import Counter
from statistics import fmean

from mario.algorithms.interface import Update
from mario.base import plugins
from mario.base.console import Display, duration, say
from mario.evaluation.results import EvalResult, stage_table
from mario.training.budget import Budget
from mario.training.curve import draw_curve
from mario.training.metrics import MetricsLog, Row
from mario.training.run_files import RunFiles
from mario.training.scoreboards import SCOREBOARDS
from mario.training.state import RunState

SECONDS_BETWEEN_CURVES = 120


class Logger:
    def __init__(
        self, files: RunFiles, run: RunState, budget: Budget, callback: str | None
    ) -> None:
        """`callback` names a user's own, which is given every row."""
        self._callback, self.asked_to_stop = callback, False
        self._files, self._run, self._counters, self._budget = files, run, run.counters, budget
        self._log = MetricsLog(files.metrics, files.tensorboard, run.counters.steps)
        self._display, self._board, self._greedy = Display(), SCOREBOARDS[run.agent.task.goal], "-"
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
        self._solved = False
        files.outcome.unlink(missing_ok=True)
        settings, start = run.settings, run.start
        origin = f"from {start.source} at step {run.start_step:,}" if start else "from scratch"
        say(
            f"Training {self._target()} {origin}: {settings.algo}, preset {settings.preset}, "
            f"guide {settings.guide}, seed {settings.seed}, {settings.num_envs} environments, "
            f"{run.agent.policy.device}."
        )

    def update(self, update: Update | None) -> None:
        self._run.count_time()
        if update is not None:
            self._write("update", self._row(update))
        self._show()
        if time.monotonic() >= self._curve_due:
            self._draw_curve()

    def evaluation(self, protocol: str, result: EvalResult) -> None:
        self._run.count_time()
        row = {
            "target": self._target(),
            "protocol": protocol,
            "seconds": self._counters.seconds,
            "episodes": len(result.episodes),
            "clear_rate": result.clear_rate,
            "mean_score": result.mean_score,
            "mean_steps": fmean(episode.steps for episode in result.episodes),
        }
        more, self._greedy = self._board.check(protocol, result)
        if rates := result.stage_rates:
            more["stages"] = rates
            say(f"Step {self._counters.steps:,}: {self._greedy}\n{stage_table(rates)}")
        if result.episodes[0].stages_cleared is not None:
            lost = Counter(episode.stage for episode in result.episodes if not episode.cleared)
            row |= {"target": "game", "lost_in": lost}
            self._greedy += " (whole games)"
        self._write("evaluation", row | more)
        self._show()

    def finish(self, outcome: str) -> None:
        """Say how the run ended, for the dashboard. One that crashes never does."""
        self._files.outcome.write_text(f"{outcome}\n")
        self._solved = outcome == "solved"
        self._show()

    def close(self) -> None:
        self._display.close()
        self._log.close()
        self._draw_curve()

    def _write(self, kind: str, figures: Row) -> None:
        row = self._log.write(kind, self._counters.steps, figures)
        if self._callback is not None:
            with plugins.blaming("callback", self._callback):
                answer = plugins.find("callback", self._callback)(row, self._run.agent)
                self.asked_to_stop |= bool(answer)

    def _row(self, update: Update) -> Row:
        row: Row = {
            "seconds": self._counters.seconds,
            "seconds_left": self._seconds_left(),
            "steps_per_second": self._speed(),
            "episodes": self._counters.episodes,
        }
        row |= self._board.record(self._counters, update.episodes)
        if update.episodes:
            row["mean_steps"] = fmean(episode.steps for episode in update.episodes)
        if phase := self._phase():
            row |= {"phase": phase, "search_steps": self._run.guidance.search_steps}
        return row | update.statistics

    def _target(self) -> str:
        return self._files.target if self._run.settings.stages else self._run.settings.target

    def _phase(self) -> str | None:
        run = self._run
        guided = run.settings.guide in ("search", "teachers")
        return run.guidance.phase if guided and run.agent.emulation.emulator == "native" else None

    def _speed(self) -> float:
        return (self._counters.steps - self._run.start_step) / self._run.seconds

    def _seconds_left(self) -> float:
        """At most: the goal may be met sooner."""
        for_steps = (self._budget.steps - self._counters.steps) / self._speed()
        return max(0, min(for_steps, self._budget.seconds - self._run.seconds))

    def _show(self) -> None:
        counters, phase = self._counters, self._phase()
        if phase in ("search", "widen"):
            self._display.show({"searching, step": f"{self._run.guidance.search_steps:,}"})
        elif speed := self._speed():
            figures = {
                "step": f"{counters.steps:,}",
                "steps/s": f"{speed:,.0f}",
                "time": duration(counters.seconds),
                "left": f"<={duration(self._seconds_left())}",
            }
            figures |= self._board.shown(counters) | ({"phase": phase} if phase else {})
            spent = self._run.seconds / (self._run.seconds + self._seconds_left())
            self._display.show(figures | {"greedy": self._greedy}, 1 if self._solved else spent)

    def _draw_curve(self) -> None:
        files = self._files
        draw_curve(files.metrics, self._counters.steps, files.target, files.curve)
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
