"""95% confidence intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

import numpy as np

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's score interval of a rate, which stays honest at 0% and 100%."""
    centre = successes + Z**2 / 2
    reach = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low, high = ((centre + sign * reach) / (trials + Z**2) for sign in (-1, 1))
    return 0.0 if successes == 0 else low, 1.0 if successes == trials else high


def student(values: Sequence[float]) -> tuple[float, float] | tuple[None, None]:
    """Student's t interval of a mean. A single value gives no bounds."""
    if len(values) < 2:
        return None, None
    reach = _t(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - reach, fmean(values) + reach


def _t(degrees: int) -> float:
    """The critical value. With t = sqrt(degrees) tan(a), the density of a is cos(a)^(degrees-1)."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    areas = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(CONFIDENCE * areas[-1], areas, angles[1:]))
