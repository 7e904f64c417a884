"""A described game's rules, over a batch of machines. They keep no state but who has ended."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mario.base.errors import MarioError
from mario.envs.course import CELL_HEIGHT, CELL_WIDTH, FOOTHOLD_SIZE, End
from mario.envs.nes.description import Description
from mario.envs.nes.formulas import Formula, Values, spread
from mario.envs.nes.loading import first_state
from mario.nes.console import Button, Bytes
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom

FURTHEST, LOWEST, AREAS = (1 << 22) - 1, (1 << 16) - 1, 1 << 16  # the range of a place's numbers


class Frames:
    """A game's variables over some frames, of which the first is from before any play."""

    def __init__(self, description: Description, memory: list[Bytes]) -> None:
        """`memory` has an array of [machines, addresses] for each frame."""
        self._description, self.shape = description, (len(memory), len(memory[0]))
        with np.errstate(all="ignore"):
            self.values: Values = description.variables.read(np.array(memory).transpose(2, 0, 1))

    def of(self, formula: Formula | None) -> np.ndarray:
        """[frames, machines]. With no formula, zeros."""
        with np.errstate(all="ignore"):
            value = np.zeros(1, np.int64) if formula is None else formula(self.values)
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            raise MarioError(f"A formula of {self._description.source} divides by zero.")
        return spread(value, self.shape)

    def place(self) -> NDArray[np.int64]:
        """[4, machines]: after the last frame, the area, x, y, and whether that is steady."""
        if (place := self._description.place) is None:
            return np.zeros((4, self.shape[1]), np.int64)
        formulas = place.area, place.x, place.y
        area, x, y = (self.of(each)[-1].astype(np.int64) for each in formulas)
        steady = self.of(place.steady)[-1] != 0
        return np.array([area % AREAS, np.minimum(np.maximum(x, 0), FURTHEST), y & LOWEST, steady])


class NesGame:
    """Each machine stands at the game's start to begin with."""

    def __init__(
        self, rom: Rom, description: Description, machines: int, threads: int | None = None
    ) -> None:
        self.console = NativeConsole(rom, machines, threads)
        self.ram, self.description = self.console.ram, description
        self.forward = description.place.forward if description.place else Button.NONE
        self.ends: dict[int, End] = {}
        self.on_frame: Callable[[], None] | None = None  # called after every frame that is played
        self.start = first_state(rom, description)
        self._addresses = np.array(list(description.variables.addresses), np.uint16)
        self.place = np.zeros((4, machines), np.int64)  # after the last `play`
        for machine in range(machines):
            self.console.load(machine, self.start)

    def play(self, buttons: Bytes) -> tuple[Frames, NDArray[np.bool_]]:
        """Play `buttons[machine, frame]`. Returns what RAM held, and which frames count.

        Every frame is judged. An episode ends on the first that meets a rule, and although its
        machine plays the rest of them, they don't count.
        """
        count, over = buttons.shape[1], list(self.ends)
        played = np.zeros(len(buttons), np.int32)
        played[over] = count
        memory = [self.console.gather(self._addresses)]
        for frame in range(1, count + 1):
            self.console.run(buttons[:, :frame], played)
            memory.append(self.console.gather(self._addresses))
            if self.on_frame is not None:
                self.on_frame()
        frames = Frames(self.description, memory)
        self.place = frames.place()

        counted = np.ones(frames.shape, bool)
        counted[0] = counted[:, over] = False
        cleared = frames.of(self.description.clear) != 0
        ended = (cleared | (frames.of(self.description.death) != 0)) & counted
        for machine in ended.any(0).nonzero()[0].tolist():
            last = ended[:, machine].argmax()
            self.ends[machine] = End.CLEAR if cleared[last, machine] else End.DEATH
            counted[last + 1 :, machine] = False
        return frames, counted

    def now(self) -> Frames:
        return Frames(self.description, [self.console.gather(self._addresses)])

    def places(self) -> NDArray[np.int64]:
        area, x, y, _ = self.now().place()
        return np.array([area, x, area << 40 | x // CELL_WIDTH << 16 | y // CELL_HEIGHT])

    def foothold(self, machine: int, finer: bool) -> bytes | None:
        area, x, y, steady = self.place[:, machine].tolist()
        size = FOOTHOLD_SIZE // 2 if finer else FOOTHOLD_SIZE
        cell = finer << 56 | area << 40 | x // size << 16 | y // size
        return cell.to_bytes(8) if steady else None
