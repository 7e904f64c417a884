"""A run's metrics as lines to draw, in memory that does not grow with the run."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mario.training.metrics import Row

POINTS = 256  # at most, on a line
SMOOTHING = 0.02  # the deviation of the Gaussian window, as a share of the run's length
FEWEST_SMOOTHED = 8  # points
LARGEST = 1e30  # a larger number is damage, and would overflow an axis
NOT_FIGURES = {"version", "step", "seconds", "seconds_left", "episodes", "search_steps"}
OF_EPISODES = {"clear_rate", "mean_x", "mean_score", "mean_reward", "mean_steps"}


class Source(NamedTuple):
    """The episodes that a figure is of: training's, or those of one kind of check."""

    protocol: str | None = None
    group: str | None = None  # such as "held out" or "whole games"

    def __str__(self) -> str:
        return ", ".join(filter(None, ["greedy", *self])) if self.protocol else "training"


TRAINING = Source()


class Line(NamedTuple):
    steps: np.ndarray
    values: np.ndarray


def source_of(row: Row) -> Source:
    if row.get("kind") == "update":
        return TRAINING
    group = "whole games" if "lost_in" in row else row.get("group")
    return Source(
        str(row.get("protocol", "fixed")), str(group).replace("_", " ") if group else None
    )


def phase_of(update: Row) -> str | None:
    """The phase that made an update. Imitation's last one bears the name of the phase after it."""
    return "imitate" if "agreement" in update else update.get("phase")


class Series:
    """Each numeric key of the rows is a *figure*, and is averaged over stretches of steps."""

    def __init__(self) -> None:
        self.changes: list[tuple[int, str]] = []  # the step at which a phase or a lesson began
        self._stretch = 1
        # For each source, figure and stretch: the weighted sums of the step, the value and 1.
        self._sums: dict[Source, dict[str, dict[int, list[float]]]] = defaultdict(dict)
        self._update: Row = {}  # the latest

    def add(self, row: Row) -> None:
        source, step = source_of(row), row["step"]
        while step >= self._stretch * POINTS:
            self._coarsen()
        episodes = row.get("episodes", 0)
        if source is TRAINING:  # whose count runs on from row to row
            episodes -= self._update.get("episodes", 0)
            self._note_changes(row)
            row = _with_own_clear_rate(row)
        figures, stretch = self._sums[source], step // self._stretch
        for figure, value in row.items():
            if type(value) in (int, float) and figure not in NOT_FIGURES and abs(value) < LARGEST:
                weight = max(episodes, 1) if figure in OF_EPISODES else 1
                sums = figures.setdefault(figure, {}).setdefault(stretch, [0, 0, 0])
                sums[0] += weight * step
                sums[1] += weight * value
                sums[2] += weight

    def sources(self, figure: str) -> list[Source]:
        return [source for source, figures in self._sums.items() if figure in figures]

    def figures(self, source: Source = TRAINING) -> list[str]:
        return list(self._sums.get(source, ()))

    def line(self, figure: str, source: Source = TRAINING) -> Line:
        """The line has no points if the run has no such figure."""
        steps, values, weights = self._stretches(figure, source).T
        return Line(steps / weights, values / weights)

    def smoothed(self, figure: str, source: Source = TRAINING) -> Line:
        """Each phase is smoothed by itself, so a jump between two stays. Checks are left as is."""
        line = self.line(figure, source)
        if source != TRAINING or not len(line.steps):
            return line
        cuts = np.searchsorted(line.steps, [step for step, _ in self.changes], side="right")
        phases, width = np.split(self._stretches(figure, source), cuts), np.ptp(line.steps)
        parts = [_moving_average(phase, SMOOTHING * width) for phase in phases]
        return Line(line.steps, np.concatenate(parts))

    def _stretches(self, figure: str, source: Source) -> np.ndarray:
        sums = self._sums.get(source, {}).get(figure, {})
        return np.array([sums[each] for each in sorted(sums)], float).reshape(-1, 3)

    def _note_changes(self, update: Row) -> None:
        before, self._update = self._update, update
        began, phase = before.get("step", 0), phase_of(update)
        if "target" in before and update.get("target", before["target"]) != before["target"]:
            self.changes.append((began, str(update["target"])))
        if phase and phase != phase_of(before):
            self.changes.append((began, str(phase)))

    def _coarsen(self) -> None:
        self._stretch *= 2
        for figures in self._sums.values():
            for figure, fine in figures.items():
                figures[figure] = coarse = dict[int, list[float]]()
                for number, sums in fine.items():
                    before = coarse.get(number // 2, [0, 0, 0])
                    coarse[number // 2] = [a + b for a, b in zip(before, sums, strict=True)]


def _with_own_clear_rate(update: Row) -> Row:
    """The logged rate is of the last 100 episodes, which may reach far back, or be none at all."""
    if isinstance(cleared := update.get("cleared"), list) and cleared:
        return update | {"clear_rate": cleared.count(True) / len(cleared)}
    return update if "mean_steps" in update else update | {"clear_rate": None, "best_x": None}


def _moving_average(sums: np.ndarray, width: float) -> np.ndarray:
    """The values of [stretches, 3] sums, each averaged with its neighbours under a Gaussian."""
    steps, (_, totals, weights) = sums[:, 0] / sums[:, 2], sums.T
    if len(steps) < FEWEST_SMOOTHED:
        return totals / weights
    width = max(width, 1.5 * np.diff(steps).mean())  # or sparse points would stand alone
    window = np.exp(-(((steps - steps[:, None]) / width) ** 2) / 2)
    return window @ totals / (window @ weights)
