"""A run as a comparison sees it: its curves, how it ended, and the one number that scores it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from mario.base.errors import MarioError, nearest
from mario.base.resampling import POINTS
from mario.training.groups import Member
from mario.training.metrics import read_rows, section_of

By = Literal["final", "area", "steps"]

FINAL_SHARE = 0.1  # of a run's steps, whose values make its final score
UPDATES_AVERAGED = 8  # at least, in a point of a curve, since one update has few episodes
ENDED = ("solved", "out of budget")  # the outcomes of a run that has no more to do


def outcome_of(metrics: Path) -> str:
    with suppress(OSError):
        return metrics.with_suffix(".outcome").read_text(encoding="utf-8", errors="replace").strip()
    return "unfinished"


@dataclass(frozen=True)
class Result:
    member: Member
    outcome: str
    steps: int
    curves: dict[str, np.ndarray]  # by TensorBoard's names. Each row is a step and its value

    @classmethod
    def of(cls, member: Member) -> Self:
        points, steps = defaultdict(list), 0
        for row in read_rows(member.metrics):
            section, steps = section_of(row), max(steps, row["step"])
            section += "_games" if "lost_in" in row else ""  # apart from the checks of stages
            for name, value in row.items():
                if isinstance(value, int | float) and math.isfinite(value):
                    points[f"{section}/{name}"].append((row["step"], value))
        outcome = outcome_of(member.metrics)
        if outcome == "unfinished" and not member.recorded:  # its release may have noted none
            outcome = "out of budget"
        curves = {
            name: _binned(each, UPDATES_AVERAGED if name.startswith("update/") else 1)
            for name, each in points.items()
        }
        return cls(member, outcome, steps, curves)

    @property
    def ended(self) -> bool:
        return self.outcome in ENDED

    @property
    def stopped_at_goal(self) -> bool:
        return self.outcome == "solved" and ("until", "never") not in self.member.flags

    def score(self, metric: str, by: By, horizon: int) -> float:
        """`horizon` is the step up to which runs are compared.

        A run that missed its goal has taken at least so many steps. One that ended sooner keeps its
        last value up to there.
        """
        steps, values = self.curves[metric].T
        if by == "steps":
            return self.steps if self.stopped_at_goal else horizon
        if by == "area":
            return float(np.interp(np.linspace(0, horizon, 10 * POINTS), steps, values).mean())
        share = 0 if self.stopped_at_goal else FINAL_SHARE
        return float(values[steps >= (1 - share) * steps[-1]].mean())


def find_metric(wanted: str, results: Sequence[Result]) -> str:
    """The full name of a metric that every run has.

    A bare name is of training's updates, and `evaluation/NAME` is of the first kind of check.
    """
    shared = [name for name in results[0].curves if all(name in each.curves for each in results)]
    section, _, figure = wanted.strip().rpartition("/")
    for name in shared:
        theirs, _, ending = name.partition("/")
        is_check = theirs.startswith("evaluation_") and not theirs.endswith("held_out")
        fits = is_check if section == "evaluation" else theirs == (section or "update")
        if fits and ending == figure:
            return name
    advice = f" The nearest that they all have is {nearest(wanted, shared)!r}." if shared else ""
    raise MarioError(f"Not every run has logged the metric {wanted!r}.{advice}")


def _binned(points: list[tuple[int, float]], averaged: int) -> np.ndarray:
    """At most POINTS rows, each the mean over a stretch of steps with about so many points."""
    steps, values = np.array(points, float).T
    rows = min(POINTS, math.ceil(len(points) / averaged))
    places = steps if rows == len(points) else steps * rows // (steps.max() + 1)
    _, stretches, counts = np.unique(places, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(stretches, each) / counts for each in (steps, values)])
