"""A comparison: each group's score and interval, and whether it differs from the best group's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.intervals import CONFIDENCE
from mario.base.resampling import bootstrap_interval, interquartile_mean, permutation_p
from mario.experiments.scores import By, Result, find_metric
from mario.training.groups import grouped

USUAL_METRIC = "evaluation/mean_score"
BEST, WORSE, NOISE, TOO_FEW = "best", "worse", "within the noise", "too few runs to tell"


@dataclass(frozen=True)
class Standing:
    name: str
    results: list[Result]
    scores: list[float]  # of each run
    verdict: str
    p: float | None  # of its difference from the best

    @property
    def score(self) -> float:
        return float(interquartile_mean(self.scores))

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        return bootstrap_interval(self.scores) if len(self.scores) > 1 else (None, None)

    @property
    def solved(self) -> int:
        return sum(result.outcome == "solved" for result in self.results)


@dataclass(frozen=True)
class Comparison:
    metric: str
    by: By
    standings: list[Standing]  # the best first

    @property
    def results(self) -> list[Result]:
        return [result for standing in self.standings for result in standing.results]

    @property
    def measure(self) -> str:
        """What a score is, in words."""
        words = {"steps": "steps to the goal", "final": "final {}", "area": "mean {} over training"}
        return words[self.by].format(self.metric)


def compare(folders: Sequence[Path], metric: str | None, by: By | None) -> Comparison:
    """By default, runs that mostly stop at their goal are scored by their steps to it."""
    groups = _finished_runs(folders)
    every = [result for results in groups.values() for result in results]
    at_goal = sum(result.stopped_at_goal for result in every)
    by = by or ("steps" if metric is None and 2 * at_goal >= len(every) else "final")
    if by == "steps" and not at_goal:
        raise MarioError("--by steps counts the steps to a goal, and no run stopped at one.")
    metric = find_metric(metric or USUAL_METRIC, every)
    horizon = max(result.steps for result in every)
    scores = [[each.score(metric, by, horizon) for each in group] for group in groups.values()]
    sign = -1 if by == "steps" else 1
    merits = [[sign * score for score in each] for each in scores]
    rows = zip(groups.items(), scores, judge(merits), strict=True)
    standings = [Standing(*group, each, *verdict) for group, each, verdict in rows]
    return Comparison(metric, by, sorted(standings, key=lambda each: -sign * each.score))


def judge(groups: Sequence[Sequence[float]]) -> list[tuple[str, float | None]]:
    """Each group's verdict and its p, against the group with the highest interquartile mean.

    Holm's rule shares the 5% chance of a false alarm among the tests.
    """
    best = max(range(len(groups)), key=lambda number: float(interquartile_mean(groups[number])))
    others = [number for number in range(len(groups)) if number != best]
    ps = {number: permutation_p(groups[best], groups[number]) for number in others}
    verdicts: dict[int, tuple[str, float | None]] = {best: (BEST, None)}
    undecided = len(others)
    for number in sorted(others, key=ps.__getitem__):
        level = (1 - CONFIDENCE) / undecided
        if ps[number] <= level:
            verdicts[number], undecided = (WORSE, ps[number]), undecided - 1
        else:
            splits = math.comb(len(groups[best]) + len(groups[number]), len(groups[best]))
            verdicts[number] = TOO_FEW if 2 / splits > level else NOISE, ps[number]
    return [verdicts[number] for number in range(len(groups))]


def _finished_runs(folders: Sequence[Path]) -> dict[str, list[Result]]:
    """By their groups' names. What is left out is said."""
    paths = _metrics_in(folders)
    groups = {group.name: [*map(Result.of, group.members)] for group in grouped(paths)}
    read = {each.member.metrics: each for results in groups.values() for each in results}
    for path in paths:
        if path not in read:
            say(f"Left out {path}: no readable checkpoint is beside it.")
        elif not read[path].ended:
            say(f"Left out {path}: {read[path].outcome}.")
    ended = {name: [each for each in results if each.ended] for name, results in groups.items()}
    if not any(ended.values()):
        raise MarioError(f"There is no finished run in {' or '.join(map(str, folders))}.")
    return {name: results for name, results in ended.items() if results}


def _metrics_in(folders: Sequence[Path]) -> list[Path]:
    """Each run once, however many of the folders hold it, but none that was replaced."""
    found: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise MarioError(f"mario compare takes folders of runs, and {folder} is none.")
        for path in sorted(folder.rglob("[!.]*.jsonl")):
            if "replaced" not in path.relative_to(folder).parts:
                found.setdefault(path.resolve(), path)
    return [*found.values()]
