"""Takes what happens in training to the display, the metrics and the curve."""

import math
import time
from statistics import fmean

from mario.evaluation import EvalResult
from mario.report.console import Display, duration
from mario.report.metrics import MetricsLog, Row
from mario.report.plot import draw_curve
from mario.rl.rollout import Update
from mario.run import RunFiles
from mario.trainer import Trainer

SECONDS_BETWEEN_CURVES = 120


class Reporter:
    def __init__(
        self, files: RunFiles, trainer: Trainer, step_budget: int, minutes: float | None
    ) -> None:
        counters = trainer.counters
        self._guidance = trainer.guidance if trainer.settings.guide == "search" else None
        self._files, self._counters, self._step_budget = files, counters, step_budget
        self._start_step, self._start_seconds = counters.steps, counters.seconds
        self._time_budget = math.inf if minutes is None else 60 * minutes
        self._log = MetricsLog(files.metrics, files.tensorboard, counters.steps)
        self._display = Display()
        self._has_flag, self._greedy = trainer.agent.task.has_flag, "-"
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES

    def update(self, update: Update | None) -> None:
        if update is not None:
            self._log.write("update", self._counters.steps, self._row(update))
        self._show()
        if time.monotonic() >= self._curve_due:
            self._draw_curve()

    def evaluation(self, target: str, protocol: str, result: EvalResult) -> None:
        episodes = result.episodes
        row = {
            "target": target,
            "protocol": protocol,
            "seconds": self._counters.seconds,
            "episodes": len(episodes),
            "clear_rate": result.clear_rate,
            "mean_score": result.mean_score,
            "mean_steps": fmean(episode.steps for episode in episodes),
        }
        if not self._has_flag:
            self._greedy = f"{result.mean_score:.1f}"
        else:
            row["mean_x"] = fmean(episode.x or 0 for episode in episodes)
            alone = f"{episodes[0].end} at {episodes[0].x}"
            self._greedy = alone if len(episodes) == 1 else f"{result.clear_rate:.0%} {protocol}"
        self._log.write("evaluation", self._counters.steps, row)
        self._show()

    def close(self) -> None:
        self._display.close()
        self._log.close()
        self._draw_curve()

    def _row(self, update: Update) -> Row:
        counters, episodes = self._counters, update.episodes
        row: Row = {
            "seconds": counters.seconds,
            "seconds_left": self._seconds_left(),
            "steps_per_second": self._speed(),
            "episodes": counters.episodes,
        }
        if self._has_flag:
            row |= {"best_x": counters.best_x, "clear_rate": fmean(counters.recent_clears or [0])}
        if episodes:
            # Mario trains on a reward of its own, which is not the score that evaluation gives.
            name = "mean_reward" if self._has_flag else "mean_score"
            row[name] = fmean(episode.reward for episode in episodes)
            row["mean_steps"] = fmean(episode.steps for episode in episodes)
        if episodes and self._has_flag:
            row["mean_x"] = fmean(episode.info["x_pos"] for episode in episodes)
            row["ends"] = [int(episode.info["x_pos"]) for episode in episodes]
        if self._guidance is not None:
            row |= {"phase": self._guidance.phase, "search_steps": self._guidance.search_steps}
        return row | update.statistics

    def _seconds(self) -> float:
        return self._counters.seconds - self._start_seconds

    def _speed(self) -> float:
        return (self._counters.steps - self._start_step) / self._seconds()

    def _seconds_left(self) -> float:
        """At most: the goal may be met sooner."""
        for_steps = (self._step_budget - self._counters.steps) / self._speed()
        return max(0, min(for_steps, self._time_budget - self._seconds()))

    def _show(self) -> None:
        counters, speed, guidance = self._counters, self._speed(), self._guidance
        if guidance is not None and guidance.phase in ("search", "widen"):
            self._display.show({"searching, step": f"{guidance.search_steps:,}"})
            return
        if not speed:
            return
        figures = {
            "step": f"{counters.steps:,}",
            "steps/s": f"{speed:,.0f}",
            "time": duration(counters.seconds),
            "left": f"<={duration(self._seconds_left())}",
        }
        if self._has_flag:
            figures["best x"] = str(counters.best_x)
            figures["clear rate"] = f"{fmean(counters.recent_clears or [0]):.0%}"
        else:
            figures["score"] = (
                f"{fmean(counters.recent_scores):.1f}" if counters.recent_scores else "-"
            )
        if guidance is not None:
            figures["phase"] = guidance.phase
        self._display.show(figures | {"greedy": self._greedy})

    def _draw_curve(self) -> None:
        files = self._files
        draw_curve(files.metrics, self._counters.steps, files.target, files.curve)
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
