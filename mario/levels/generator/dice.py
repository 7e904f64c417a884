"""Random draws that are the same on every platform and in every version of Python.

Python guarantees the stream of `Random.random` alone, so every draw is made from that, with
arithmetic that IEEE 754 fixes to the last bit.
"""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")


class Odds(Generic[T]):
    """Choices, each with a weight."""

    def __init__(self, weights: Mapping[T, float]) -> None:
        self.choices = list(weights)
        self.totals = list(accumulate(weights.values()))


class Dice:
    def __init__(self, seed: int) -> None:
        self.fraction = Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.fraction() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included. If `high` is the lower, the result is `low`."""
        return low + int(self.fraction() * max(high - low + 1, 1))

    def count(self, mean: float) -> int:
        """One of the two whole numbers next to `mean`."""
        return int(mean + self.fraction())

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.fraction() * len(choices))]

    def draw(self, odds: Odds[T]) -> T:
        return odds.choices[bisect(odds.totals, self.fraction() * odds.totals[-1])]

    def skew(self, weights: Mapping[T, float]) -> Odds[T]:
        """These odds with a taste of their own: a few choices far likelier, and many rare."""
        skewed = {}
        for choice, weight in weights.items():
            liking = self.fraction()
            skewed[choice] = weight * (0.04 + liking * liking * liking)
        return Odds(skewed)
