"""The Console on our own core (native/)."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from mario import _core
from mario.base.cores import usable_cores
from mario.nes import palette
from mario.nes.console import HEIGHT, SHRINK, WIDTH, Bytes, Machines, Mark, Script, Window
from mario.nes.parts import Parts
from mario.nes.rom import Rom, program

ADDRESSES = 0x10000  # of the CPU
# In a sound log: a byte that the DMC fetched, and the end of a frame.
SAMPLE_FETCH, FRAME_END = 0x4018, 0x4019


def state_from_bytes(data: bytes, pak: _core.GamePak | None = None) -> _core.State:
    """The reverse of `bytes(state)`. A ValueError says why these are not safe to run.

    Under nes-py's timing the game pak may be left out: the machine that loads it keeps its own.
    """
    return _core.State(data, pak)


def state_from_parts(pak: _core.GamePak, parts: Parts) -> _core.State:
    """A ValueError names the part that does not fit. The picture is blank until a frame has run."""
    return _core.State.from_parts(pak, parts)


class GamePak(_core.GamePak):
    """What is plugged into one machine: a ROM, which may be patched, and data at EXPANSION."""

    def __init__(
        self, rom: Rom, code: _core.Program | None = None, expansion: bytes = b"", label: str = ""
    ) -> None:
        super().__init__(code or program(rom.data, rom.nes_py_timing), expansion)
        self.rom, self.label = rom, label


class Layout(NamedTuple):
    """Where things are in each machine's picture, in pixels."""

    sprites: Bytes  # [machines, 64, 4]: y, pattern, attributes and x
    scroll: NDArray[np.int64]  # of the last line, across the two nametables
    x: NDArray[np.int64]  # of the tracked figure
    y: NDArray[np.int64]


@lru_cache(maxsize=1024)
def _compiled(script: Script) -> _core.Script:
    return _core.Script(
        [
            (frames, dict(first), dict(held), _listed(during), _listed(until))
            for frames, first, held, during, until in script.waits
        ]
    )


def _listed(values_by_address: Mapping[int, Iterable[int]]) -> dict[int, list[int]]:
    return {address: list(values) for address, values in values_by_address.items()}


class NativeConsole:
    """Each machine has a game pak of its own. A state refers to it, and takes it along."""

    shares_states = True

    def __init__(
        self,
        rom: Rom,
        size: int,
        threads: int | None = None,
        skip_idle: bool = True,
        translate: bool = True,
    ) -> None:
        self._rom, threads = rom, threads or usable_cores()
        self._batch = _core.Batch(
            program(rom.data, rom.nes_py_timing), size, threads, skip_idle, translate
        )
        self._stopped = np.zeros(size, bool)
        self.ram = self._batch.ram
        self.work_ram = self._batch.work_ram  # [machines, 8192], from $6000 on
        pak = GamePak(rom)
        for machine in range(size):
            self.insert(machine, pak)

    def insert(self, machine: int, pak: GamePak) -> None:
        """Change a machine's game pak, and nothing of its state."""
        self._batch.insert(machine, pak)

    def pak(self, machine: int) -> GamePak:
        return cast(GamePak, self._batch.pak(machine))

    def power_on(self, machine: int) -> None:
        self._batch.power_on(machine)

    def read(self, machine: int, address: int, count: int) -> bytes:
        """Bytes of the CPU's address space, with no side effect. A device's registers give 0."""
        if not 0 <= address <= address + count <= ADDRESSES:
            raise ValueError(f"the CPU has no {count} bytes from address {address}")
        out = np.empty((1, count), np.uint8)
        self._batch.gather(np.arange(address, address + count).astype(np.uint16), out, machine)
        return out.tobytes()

    def gather(self, addresses: NDArray[np.uint16]) -> Bytes:
        """As `read`, of every machine: [machines, addresses]."""
        out = self._blank(None, len(addresses))
        self._batch.gather(addresses, out)
        return out

    def watch(self, values_by_address: Mapping[int, Iterable[int]]) -> None:
        self._batch.watch(_listed(values_by_address))

    def frames(self, machine: int) -> int:
        return self._batch.frames(machine)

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

    def perform(self, scripts: Mapping[int, Script]) -> None:
        try:
            self._batch.perform(list(scripts), [_compiled(each) for each in scripts.values()])
        except RuntimeError as error:
            raise self._rom.unplayable(error) from None

    def rgb(self, machines: Machines = None, torn: bool = False) -> Bytes:
        """With `torn`, as nes-py shows them: the top rows are already those of the next picture."""
        pictures = self._blank(machines, HEIGHT, WIDTH, 3)
        self._batch.draw_rgb(palette.RGB, torn, pictures, machines)
        return pictures

    def small(self, shades: Bytes, rows: int, machines: Machines = None) -> Bytes:
        pictures = self._blank(machines, rows, WIDTH // SHRINK)
        self._batch.draw_small(shades, pictures, machines)
        return pictures

    def window(self, shades: Bytes, window: Window, machines: Machines = None) -> Bytes:
        pictures = self._blank(machines, *window.shape)
        shade, left, above, *_, top, channels = window
        draw = self._batch.draw_tracked if shade is None else self._batch.draw_window
        out = pictures.reshape(*pictures.shape[:3], channels)
        draw(shades, shade or 0, left, above, top, out, machines)
        return pictures

    def layout(self, machines: Machines = None) -> Layout:
        sprites = self._blank(machines, 64, 4)
        places = np.empty((len(sprites), 3), np.int64)
        self._batch.lay_out(sprites, places, machines)
        return Layout(sprites, *places.T)

    def listen(self, machine: int) -> None:
        """From now on, log what this machine tells its sound chip. It then runs more slowly."""
        self._batch.listen(machine)

    def heard(self, machine: int) -> NDArray[np.int32]:
        """Take the log. A row is the cycle within its frame, an address and a value.

        The address is a register's, or SAMPLE_FETCH, or FRAME_END.
        """
        return np.frombuffer(self._batch.heard(machine), np.int32).reshape(-1, 3)

    def save(self, machine: int) -> _core.State:
        return self._batch.save(machine)

    def load(self, machine: int, state: _core.State) -> None:
        self._batch.load(machine, state)

    def close(self) -> None:
        """Nothing to do: the machines go with the last reference to them."""

    def _blank(self, machines: Machines, *shape: int) -> Bytes:
        return np.empty((len(self.ram if machines is None else machines), *shape), np.uint8)
