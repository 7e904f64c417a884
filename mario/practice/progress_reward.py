"""The reward for progress: pixels of new ground, in cells that are known to lead to the flag."""

import numpy as np

from mario.practice.route_cells import (
    JUMP,
    Flags,
    Numbers,
    Place,
    RouteCells,
    jumped,
    look_up,
    place_of,
)

DETOUR = 24  # pixels that a further cell of the route is worth, where it lies no further right


class ProgressReward:
    """It follows each machine's episode through route cells, and adds the cells that they find."""

    def __init__(self, machines: int) -> None:
        self._route_cells: dict[int, RouteCells] = {}
        self._cells: list[dict[int, int]] = [{}] * machines  # those of each machine's stage
        self._places, self._limits = np.zeros((3, machines), np.int64), np.zeros(machines)
        self.legs, self._paid_x = np.zeros((2, machines), np.int64)
        self._furthest = np.zeros(machines, np.int64)  # of the route's steps whose cell it has met
        self.astray = np.zeros(machines, bool)
        self._detours: dict[int, list[tuple[int, int]]] = {}  # each x and cell since it strayed

    def begin(self, machine: int, route_cells: RouteCells, start: Place, leg: int = 0) -> None:
        self._route_cells[machine], self._cells[machine] = route_cells, route_cells.cells
        self._limits[machine] = route_cells.limits[leg]
        self._places[:, machine], self._paid_x[machine], self.legs[machine] = start, start.x, leg
        self._furthest[machine] = route_cells.cells.get(start.cell, 0)
        self.astray[machine] = False

    def place(self, machine: int) -> Place:
        return place_of(machine, self._places)

    def step(self, now: Numbers) -> tuple[Numbers, Flags]:
        """The pixels of new ground that are due to each, and whether it is lost.

        It is lost if it took a wrong pipe or passed the right one, or a maze sent it back.
        """
        before, self._places = self._places, now
        _, x, cells = now
        jumps, lost = jumped(before, now), x > self._limits
        steps = look_up(self._cells, cells, -1)
        walking = ~(jumps | lost)
        on_route = walking & (steps >= 0)
        self._stray(walking & ~on_route, on_route)

        due = np.maximum(x - self._paid_x, 0) * on_route
        self._paid_x += due
        further = on_route & (steps > self._furthest)
        self._furthest[further] = steps[further]
        due[further & (due == 0)] = DETOUR

        for machine in jumps.nonzero()[0].tolist():
            entrance, landing = place_of(machine, before), self.place(machine)
            route_cells = self._route_cells[machine]
            leg = route_cells.leg_after(int(self.legs[machine]), entrance, landing)
            self._paid_x[machine], lost[machine] = landing.x, leg is None
            if leg is not None:
                self.legs[machine], due[machine] = leg, JUMP
                self._limits[machine] = route_cells.limits[leg]
        return due, lost

    def _stray(self, off_route: Flags, on_route: Flags) -> None:
        _, xs, cells = self._places.tolist()
        for machine in (off_route & ~self.astray).nonzero()[0].tolist():
            self._detours[machine] = []
        for machine in off_route.nonzero()[0].tolist():
            self._detours[machine].append((xs[machine], cells[machine]))
        for machine in (on_route & self.astray).nonzero()[0].tolist():
            for x, cell in self._detours[machine]:
                if x <= xs[machine]:  # a dead end that he had to walk back from is no way
                    self._cells[machine].setdefault(cell, 0)
        self.astray = off_route
