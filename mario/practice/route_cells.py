"""The ground that is known to lead to the flag. Only progress on it is paid for.

In a maze the wrong corridor leads right just as the true one does, until it loops back. So x is
paid for only in route cells. Those are the route's own to begin with, and any other cell joins
them once an episode has gone on from it to one of them.
"""

from collections.abc import Iterable
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

JUMP = 128  # pixels in one step: more than this is a pipe or a maze's loop
OVERSHOOT = 64  # pixels past the end of a leg, by which its pipe has been missed


class Place(NamedTuple):
    area: int
    x: int
    cell: int


Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def place_of(machine: int, batch: Numbers) -> Place:
    """`batch` is from `Course.places`."""
    return Place(*batch[:, machine].tolist())


def jumped(before: Place | Numbers, after: Place | Numbers) -> Any:
    return (before[0] != after[0]) | (abs(after[1] - before[1]) > JUMP)


def look_up(tables: Iterable[dict[int, int]], keys: Numbers, default: int) -> Numbers:
    """Each key in a table of its own."""
    return np.fromiter(map(dict.get, tables, keys.tolist(), repeat(default)), np.int64, len(keys))


class RouteCells:
    """Pipes and loops cut the route into legs, which may cover the same ground."""

    def __init__(self, route: list[Place]) -> None:
        # For each cell, the step on which the route first is there, or 0 if it joined later.
        self.cells = {place.cell: step for step, place in reversed([*enumerate(route)])}
        self._jumps = [pair for pair in pairwise(route) if jumped(*pair)]
        # For each leg, the x that is too far.
        self.limits = np.array([0.0] * len(self._jumps) + [np.inf])
        self.widen(route)

    def widen(self, route: list[Place]) -> list[int] | None:
        """Take in a route, and give the leg of each place. None if it goes by other pipes."""
        legs = [0]
        for pair in pairwise(route):
            if (leg := self.leg_after(legs[-1], *pair) if jumped(*pair) else legs[-1]) is None:
                return None
            legs.append(leg)
        for leg, place in zip(legs, route, strict=True):
            self.cells.setdefault(place.cell, 0)
            self.limits[leg] = max(self.limits[leg], place.x + OVERSHOOT)
        return legs

    def leg_after(self, leg: int, before: Place, after: Place) -> int | None:
        """Where a jump leads, if it leaves and lands as jumps that the route has yet to make."""
        ahead = self._jumps[leg:]
        if all(jumped(before, entrance) for entrance, _ in ahead):
            return None
        landings = enumerate((landing for _, landing in ahead), leg + 1)
        return next((number for number, landing in landings if not jumped(after, landing)), None)
