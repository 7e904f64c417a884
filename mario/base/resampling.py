"""Statistics of a handful of runs, as Agarwal et al. (2021) advise for reinforcement learning.

The draws have a fixed seed, so the same scores always give the same result.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mario.base.intervals import CONFIDENCE

RESAMPLES = 2000
MOST_SPLITS = 20_000  # past which a permutation test draws its splits, and does not try each
POINTS = 100  # of a band

Curve = Sequence[tuple[float, float]]  # steps, in order, and the value at each


class Band(NamedTuple):
    steps: np.ndarray
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(scores: ArrayLike) -> np.ndarray:
    """The mean over the last axis, without its lowest and its highest quarter (rounded down)."""
    ordered = np.sort(scores)
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(-1)


def bootstrap_interval(scores: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The percentile bootstrap's 95% interval of the interquartile mean."""
    resampled = np.random.default_rng(0).choice(np.sort(scores), (RESAMPLES, len(scores)))
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(interquartile_mean(resampled), tails)
    return float(low), float(high)


def band(curves: Sequence[Curve], ended: Sequence[bool]) -> Band:
    """The interquartile mean of runs' curves, with its interval. No curve may be empty.

    A run that has `ended` keeps its last value, so that the band does not drift towards the slow
    runs as the quick ones reach their goal. The band stops with the shortest of the other runs.
    """
    going = [curve[-1][0] for curve, over in zip(curves, ended, strict=True) if not over]
    last = min(going) if going else max(curve[-1][0] for curve in curves)
    first = min(max(curve[0][0] for curve in curves), last)
    steps = np.unique(np.linspace(first, last, POINTS))
    values = np.stack([np.interp(steps, *np.transpose(curve)) for curve in curves], -1)
    low, high = np.transpose([bootstrap_interval(at_step) for at_step in values])
    return Band(steps, interquartile_mean(values), low, high)


def permutation_p(first: Sequence[float], second: Sequence[float]) -> float:
    """How often chance would rank two alike groups this far apart: the Mann-Whitney test's p.

    It holds for any distribution of scores. Bootstrap intervals of a few runs are too narrow to
    decide whether two groups differ.
    """
    pooled, count = np.array([*first, *second]), len(first)
    ranks = np.sign(pooled[:, None] - pooled).sum(1)  # which sum to 0, with ties shared out
    if math.comb(len(pooled), count) <= MOST_SPLITS:
        splits = np.array([*itertools.combinations(ranks, count)])
    else:
        drawn = np.random.default_rng(0).permuted(np.tile(ranks, (MOST_SPLITS, 1)), axis=1)
        splits = np.vstack([ranks, drawn])[:, :count]
    return float(np.mean(abs(splits.sum(1)) >= abs(ranks[:count].sum())))
