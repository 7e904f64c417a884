"""A run's metrics as lines to draw, in memory that does not grow with the run."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mario.training.metrics import Row

POINTS = 256  # at most, on a line
SMOOTHING = 0.02  # the deviation of the Gaussian window, as a share of the run's length
FEWEST_SMOOTHED = 8  # points
LARGEST = 1e30  # a larger number is damage, and would overflow an axis
NOT_FIGURES = {"version", "step", "seconds", "seconds_left", "episodes", "search_steps"}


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
        # For each source, figure and stretch: the sums of the step, the value and 1.
        self._sums: dict[Source, dict[str, dict[int, list[float]]]] = defaultdict(dict)
        self._update: Row = {}  # the latest

    def add(self, row: Row) -> None:
        source, step = source_of(row), row["step"]
        while step >= self._stretch * POINTS:
            self._coarsen()
        figures, stretch, left_out = self._sums[source], step // self._stretch, NOT_FIGURES
        if source is TRAINING:
            self._note_changes(row)
            if "mean_steps" not in row:  # no episode has ended, so the rate is stale, or is of none
                left_out = left_out | {"clear_rate", "best_x"}
        for figure, value in row.items():
            if type(value) in (int, float) and figure not in left_out and abs(value) < LARGEST:
                sums = figures.setdefault(figure, {}).setdefault(stretch, [0, 0, 0])
                sums[0] += step
                sums[1] += value
                sums[2] += 1

    def sources(self, figure: str) -> list[Source]:
        return [source for source, figures in self._sums.items() if figure in figures]

    def figures(self, source: Source = TRAINING) -> list[str]:
        return list(self._sums.get(source, ()))

    def line(self, figure: str, source: Source = TRAINING) -> Line:
        """The line has no points if the run has no such figure."""
        sums = self._sums.get(source, {}).get(figure, {})
        steps, values, counts = np.array([sums[each] for each in sorted(sums)]).reshape(-1, 3).T
        return Line(steps / counts, values / counts)

    def smoothed(self, figure: str, source: Source = TRAINING) -> Line:
        """Each phase is smoothed by itself, so a jump between two stays. Checks are left as is."""
        steps, values = self.line(figure, source)
        if source != TRAINING or len(steps) < FEWEST_SMOOTHED:
            return Line(steps, values)
        width = max(SMOOTHING * np.ptp(steps), 1.5 * np.median(np.diff(steps)))
        cuts = np.searchsorted(steps, [step for step, _ in self.changes], side="right")
        phases = [slice(*ends) for ends in pairwise([0, *cuts, len(steps)])]
        parts = [local_regression(Line(steps[each], values[each]), width) for each in phases]
        return Line(steps, np.concatenate(parts))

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


def local_regression(line: Line, width: float) -> np.ndarray:
    """Each value from a straight line through its neighbours, weighted by a Gaussian of `width`.

    A moving average would lag, or would flatten a rise at either end of the run.
    """
    if len(line.steps) < FEWEST_SMOOTHED:
        return line.values
    offsets = (line.steps - line.steps[:, None]) / width  # [points, neighbours]
    weights = np.exp(-(offsets**2) / 2)
    weights /= weights.sum(1, keepdims=True)
    centres = (weights * offsets).sum(1)
    deviations = offsets - centres[:, None]
    slopes = (weights * deviations) @ line.values / ((weights * deviations**2).sum(1) + 1e-9)
    return np.clip(weights @ line.values - slopes * centres, line.values.min(), line.values.max())
