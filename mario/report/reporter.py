"""Takes what happens in training to the display, the metrics and the curve."""

import math
import time
from statistics import fmean

from mario.checkpoint import Counters
from mario.evaluation import EvalResult
from mario.report.console import Display, duration
from mario.report.metrics import MetricsLog
from mario.report.plot import draw_curve
from mario.rl.rollout import FinishedEpisode
from mario.run import RunFiles

SECONDS_BETWEEN_CURVES = 120


class Reporter:
    def __init__(
        self, files: RunFiles, counters: Counters, step_budget: int, minutes: float | None
    ) -> None:
        """`counters` are the trainer's own, which it keeps up to date."""
        self._files, self._counters, self._step_budget = files, counters, step_budget
        self._start_step, self._start_seconds = counters.steps, counters.seconds
        self._time_budget = math.inf if minutes is None else 60 * minutes
        self._log = MetricsLog(files.metrics, files.tensorboard, counters.steps)
        self._display = Display()
        self._greedy = "-"
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES

    def update(self, episodes: list[FinishedEpisode], statistics: dict[str, float]) -> None:
        counters = self._counters
        row = {
            "seconds": counters.seconds,
            "steps_per_second": self._speed(),
            "episodes": counters.episodes,
            "best_x": counters.best_x,
            "clear_rate": fmean(counters.recent_clears or [0]),
        }
        if episodes:
            row["mean_reward"] = fmean(episode.reward for episode in episodes)
            row["mean_steps"] = fmean(episode.steps for episode in episodes)
            row["mean_x"] = fmean(episode.info["x_pos"] for episode in episodes)
        self._log.write("update", counters.steps, row | statistics)
        self._show()
        if time.monotonic() >= self._curve_due:
            self._draw_curve()

    def evaluation(self, protocol: str, result: EvalResult) -> None:
        row = {
            "protocol": protocol,
            "seconds": self._counters.seconds,
            "episodes": len(result.episodes),
            "clear_rate": result.clear_rate,
            "mean_score": result.mean_score,
            "mean_x": fmean(episode.x for episode in result.episodes),
        }
        self._log.write("evaluation", self._counters.steps, row)
        if len(result.episodes) == 1:
            self._greedy = f"{result.episodes[0].end} at {result.episodes[0].x}"
        else:
            self._greedy = f"{result.clear_rate:.0%} {protocol}"
        self._show()

    def close(self) -> None:
        self._display.close()
        self._log.close()
        self._draw_curve()

    def _seconds(self) -> float:
        return self._counters.seconds - self._start_seconds

    def _speed(self) -> float:
        return (self._counters.steps - self._start_step) / self._seconds()

    def _show(self) -> None:
        counters, speed = self._counters, self._speed()
        if not speed:
            return
        left = min(
            (self._step_budget - counters.steps) / speed, self._time_budget - self._seconds()
        )
        self._display.show(
            {
                "step": f"{counters.steps:,}",
                "steps/s": f"{speed:,.0f}",
                "time": duration(counters.seconds),
                "left": f"<={duration(max(left, 0))}",
                "best x": str(counters.best_x),
                "clear rate": f"{fmean(counters.recent_clears or [0]):.0%}",
                "greedy": self._greedy,
            }
        )

    def _draw_curve(self) -> None:
        files = self._files
        draw_curve(files.metrics, self._counters.steps, f"Mario {files.target}", files.curve)
        self._curve_due = time.monotonic() + SECONDS_BETWEEN_CURVES
