"""How far Mario has come: the measure behind rewards and stalls."""

import numpy as np
from msgspec.structs import astuple

from mario.envs.smb import ram
from mario.envs.smb.save_state import Ground
from mario.nes.console import Bytes

TOP_SPEED = 8  # pixels a frame; more than this is a pipe or a maze's loop, not running


class Progress:
    """Follows x on each machine. Jumps in x count for nothing, nor does ground won before one."""

    def __init__(self, memory: Bytes) -> None:
        size = len(memory)
        self._memory = memory
        self.x = np.zeros(size, np.int64)
        self.gained = np.zeros(size, np.int64)  # new ground in the last update
        self.stuck_frames = np.zeros(size, np.int64)  # since he last got further right
        self._previous_x = np.zeros(size, np.int64)
        self._best = np.zeros(size, np.int64)  # in this area, in this episode
        self._best_before_jump = np.zeros(size, np.int64)
        self._best_since_jump = np.zeros(size, np.int64)
        self._areas: list[tuple[int, ...]] = [()] * size
        self._best_by_area: list[dict[tuple[int, ...], int]] = [{} for _ in range(size)]

    def restart(self, machine: int) -> None:
        self._areas[machine] = ()
        self._best_by_area[machine] = {}
        self._land(machine, ram.x_of(self._memory[machine]))
        self._best_before_jump[machine] = 0

    def update(self, x: np.ndarray, frames: int, cuts: np.ndarray) -> None:
        for machine in (cuts | (abs(x - self.x) > TOP_SPEED * frames)).nonzero()[0].tolist():
            self._land(machine, x[machine])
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

    def _land(self, machine: int, x: int) -> None:
        bests, area = self._best_by_area[machine], ram.area(self._memory[machine])
        bests[self._areas[machine]] = self._best[machine]
        self._areas[machine] = area
        self._best[machine] = self._best_before_jump[machine] = max(x, bests.get(area, 0))
        self.x[machine] = self._best_since_jump[machine] = x
        self.stuck_frames[machine] = 0
