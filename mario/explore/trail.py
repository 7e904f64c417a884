"""The ground that is known to lead to the flag. Only progress on it is paid for.

In a maze the wrong corridor leads right just as the true one does, until it loops back. So x is
paid for only in cells of the trail. Those are the route's to begin with, and any cell joins them
once an episode has gone on from it to the trail.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mario.envs import ram
from mario.envs.console import Bytes

CELL_WIDTH, CELL_HEIGHT = 32, 16  # pixels: a maze's corridors are three blocks apart
JUMP = 128  # pixels in one step: more than this is a pipe or a maze's loop
OVERSHOOT = 64  # pixels past the end of a leg, by which its pipe has been missed
DETOUR = 24  # pixels that a further cell of the route is worth, where it lies no further right

_AREA_BYTES = [ram.AREA_DATA, ram.AREA_DATA + 1]
_CELL_BYTES = [*_AREA_BYTES, *ram.MAZE_TURNS, ram.X_PAGE, ram.X_IN_PAGE]
_CELL_BYTES += [ram.Y_SCREEN, ram.Y_IN_SCREEN]
_CELL_MASK = np.array([255] * 5 + [256 - CELL_WIDTH, 255, 256 - CELL_HEIGHT], np.uint8)


class Place(NamedTuple):
    area: int
    x: int
    cell: int


def places(memory: Bytes) -> list[Place]:
    """Where each machine's Mario is."""
    cells = np.ascontiguousarray(memory[:, _CELL_BYTES] & _CELL_MASK)
    areas, numbers = cells.view(np.uint16)[:, 0], cells.view(np.int64)[:, 0]
    return list(map(Place, areas.tolist(), ram.x_position(memory).tolist(), numbers.tolist()))


def jumped(before: Place, after: Place) -> bool:
    return before.area != after.area or abs(after.x - before.x) > JUMP


class Trail:
    """Pipes and loops cut the route into legs, which may cover the same ground."""

    def __init__(self, route: list[Place]) -> None:
        self.cells: set[int] = set()
        self.order = {place.cell: step for step, place in reversed([*enumerate(route)])}
        self._jumps = [pair for pair in pairwise(route) if jumped(*pair)]
        self.limits = [0.0] * len(self._jumps) + [math.inf]  # for each leg, the x that is too far
        self.widen(route)

    def widen(self, route: list[Place]) -> list[int] | None:
        """Take in a route, and give the leg of each place. None if it goes by other pipes."""
        legs = [0]
        for pair in pairwise(route):
            if (leg := self.leg_after(legs[-1], *pair) if jumped(*pair) else legs[-1]) is None:
                return None
            legs.append(leg)
        for leg, place in zip(legs, route, strict=True):
            self.cells.add(place.cell)
            self.limits[leg] = max(self.limits[leg], place.x + OVERSHOOT)
        return legs

    def leg_after(self, leg: int, before: Place, after: Place) -> int | None:
        """Where a jump leads, if it leaves and lands as jumps that the route has yet to make."""
        ahead = self._jumps[leg:]
        if all(jumped(before, entrance) for entrance, _ in ahead):
            return None
        landings = enumerate((landing for _, landing in ahead), leg + 1)
        return next((number for number, landing in landings if not jumped(after, landing)), None)


class Walker:
    """Follows one episode along a trail, and widens the trail by what it finds."""

    def __init__(self, trail: Trail, start: Place, leg: int = 0) -> None:
        self._trail, self._place, self._paid_x, self.leg = trail, start, start.x, leg
        self._order = trail.order.get(start.cell, 0)  # of the route's furthest cell so far
        self._astray: list[Place] = []  # since it was last on the trail
        self.lost = False  # it took a wrong pipe or passed the right one, or a maze sent it back

    @property
    def on_trail(self) -> bool:
        return not self._astray

    def step(self, place: Place) -> int:
        """The pixels of new ground that are now due."""
        before, self._place = self._place, place
        if jumped(before, place):
            leg = self._trail.leg_after(self.leg, before, place)
            self.lost, self.leg = leg is None, leg or self.leg
            self._paid_x, self._astray = place.x, []
            return 0 if self.lost else JUMP
        if place.x > self._trail.limits[self.leg]:
            self.lost = True
            return 0
        if place.cell not in self._trail.cells:
            self._astray.append(place)
            return 0
        if self._astray:
            # A dead end that he had to walk back from is no part of the way.
            self._trail.cells.update(each.cell for each in self._astray if each.x <= place.x)
            self._astray = []
        gained = max(place.x - self._paid_x, 0)
        self._paid_x += gained
        if (order := self._trail.order.get(place.cell, 0)) > self._order:
            self._order = order
            return gained or DETOUR
        return gained
