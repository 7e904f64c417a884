"""How far a player has come: the measure behind rewards and stalls."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

TOP_SPEED = 8  # pixels a frame; more than this is a pipe or a maze's loop, not running

Number = Annotated[int, Meta(ge=0, lt=1 << 31)]
Area = tuple[Number, ...]


class Ground(Struct, frozen=True):
    """What `Progress` knows of one machine."""

    x: Number
    stuck_frames: Number
    best: Number
    best_before_jump: Number
    best_since_jump: Number
    area: Area
    best_by_area: list[tuple[Area, Number]]


def new_ground_reward(gained: np.ndarray, cleared: np.ndarray, died: np.ndarray) -> np.ndarray:
    """Pays for each new best x. A clear is worth about as much as running on for ever."""
    return 0.025 * gained + 5.0 * cleared - died


class Progress:
    """Follows x on each machine. Jumps in x count for nothing, nor does ground won before one."""

    def __init__(self, size: int, where: Callable[[int], tuple[Area, int]]) -> None:
        """`where` gives the area and the x of one machine's player, as they are now."""
        self._where = where
        self.x = np.zeros(size, np.int64)
        self.gained = np.zeros(size, np.int64)  # new ground in the last update
        self.stuck_frames = np.zeros(size, np.int64)  # since it last got further right
        self._previous_x = np.zeros(size, np.int64)
        self._best = np.zeros(size, np.int64)  # in this area, in this episode
        self._best_before_jump = np.zeros(size, np.int64)
        self._best_since_jump = np.zeros(size, np.int64)
        self._areas: list[tuple[int, ...]] = [()] * size
        self._best_by_area: list[dict[tuple[int, ...], int]] = [{} for _ in range(size)]

    def restart(self, machine: int) -> None:
        self._areas[machine] = ()
        self._best_by_area[machine] = {}
        self._land(machine)
        self._best_before_jump[machine] = 0

    def update(self, x: np.ndarray, frames: int, cuts: np.ndarray) -> None:
        for machine in (cuts | (abs(x - self.x) > TOP_SPEED * frames)).nonzero()[0].tolist():
            self._land(machine)
        self._previous_x, self.x = self.x, x
        best = np.maximum(x, self._best)
        self.gained, self._best = best - self._best, best
        self.stuck_frames += frames
        self.stuck_frames[x > self._best_since_jump] = 0
        self._best_since_jump = np.maximum(x, self._best_since_jump)

    def moved(self) -> np.ndarray:
        """The change in x in the last update, leftward too."""
        floor = self._best_before_jump
        return np.maximum(self.x, floor) - np.maximum(self._previous_x, floor)

    def save(self, machine: int) -> Ground:
        x, stuck, best, before, since = (int(each[machine]) for each in self._lasting())
        bests = [(area, int(x)) for area, x in self._best_by_area[machine].items()]
        return Ground(x, stuck, best, before, since, self._areas[machine], bests)

    def load(self, machine: int, ground: Ground) -> None:
        *numbers, self._areas[machine], bests = astuple(ground)
        self._best_by_area[machine] = dict(bests)
        for each, number in zip(self._lasting(), numbers, strict=True):
            each[machine] = number

    def _lasting(self) -> tuple[np.ndarray, ...]:
        """What the next update depends on, in the order of Ground's fields."""
        return self.x, self.stuck_frames, self._best, self._best_before_jump, self._best_since_jump

    def _land(self, machine: int) -> None:
        bests, (area, x) = self._best_by_area[machine], self._where(machine)
        bests[self._areas[machine]] = self._best[machine]
        self._areas[machine] = area
        self._best[machine] = self._best_before_jump[machine] = max(x, bests.get(area, 0))
        self.x[machine] = self._best_since_jump[machine] = x
        self.stuck_frames[machine] = 0
