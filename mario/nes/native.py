"""The Console on our own core (native/)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mario import _core
from mario.base.cores import usable_cores
from mario.nes import palette
from mario.nes.console import HEIGHT, SHRINK, WIDTH, Bytes, Mark, Window
from mario.nes.rom import Rom, program


def state_from_bytes(data: bytes) -> _core.State:
    """The reverse of `bytes(state)`. A ValueError says why these are not safe to run."""
    return _core.State(data)


class NativeConsole:
    shares_states = True

    def __init__(
        self,
        rom: Rom,
        size: int,
        threads: int | None = None,
        skip_idle: bool = True,
        translate: bool = True,
    ) -> None:
        self._rom = rom
        threads = threads or usable_cores()
        self._batch = _core.Batch(program(rom.data), size, threads, skip_idle, translate)
        self._stopped = np.zeros(size, bool)
        self.ram = self._batch.ram

    def watch(self, values_by_address: Mapping[int, Iterable[int]]) -> None:
        self._batch.watch({address: list(values) for address, values in values_by_address.items()})

    def track(self, marks: Sequence[Mark]) -> None:
        self._batch.track(list(marks))

    def tracked(self, machine: int) -> tuple[int, int]:
        x, y = self._batch.tracked(machine)
        return x, y

    def run(self, buttons: Bytes, played: NDArray[np.int32]) -> Sequence[int]:
        try:
            any_stopped = self._batch.run(buttons, played, self._stopped)
        except RuntimeError as error:
            raise self._rom.unplayable(error) from None
        return self._stopped.nonzero()[0].tolist() if any_stopped else ()

    def rgb(self, torn: bool = False) -> Bytes:
        """With `torn`, as nes-py shows them: the top rows are already those of the next picture."""
        pictures = np.empty((len(self.ram), HEIGHT, WIDTH, 3), np.uint8)
        self._batch.draw_rgb(palette.RGB, torn, pictures)
        return pictures

    def small(self, shades: Bytes, rows: int) -> Bytes:
        pictures = np.empty((len(self.ram), rows, WIDTH // SHRINK), np.uint8)
        self._batch.draw_small(shades, pictures)
        return pictures

    def window(self, shades: Bytes, window: Window) -> Bytes:
        pictures = np.empty((len(self.ram), *window.shape), np.uint8)
        shade, left, above, *_, top, channels = window
        draw = self._batch.draw_tracked if shade is None else self._batch.draw_window
        draw(shades, shade or 0, left, above, top, pictures.reshape(*pictures.shape[:3], channels))
        return pictures

    def save(self, machine: int) -> _core.State:
        return self._batch.save(machine)

    def load(self, machine: int, state: _core.State) -> None:
        self._batch.load(machine, state)

    def close(self) -> None:
        """Nothing to do: the machines go with the last reference to them."""
