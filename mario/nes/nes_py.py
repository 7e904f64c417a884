"""The Console on nes-py, the reference emulator.

Only its compiled library is used: the Python side of nes-py 8 imports the old gym, and crashes
under NumPy 2.
"""

import ctypes
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mario.nes import palette
from mario.nes.console import (
    HEIGHT,
    NEAR,
    RAM_SIZE,
    SHRINK,
    WIDTH,
    Bytes,
    Machines,
    Mark,
    Script,
    Window,
)
from mario.nes.rom import Rom, package_folder
from mario.nes.tearing import Untorn

Point = tuple[int, int]  # x and y
T = TypeVar("T")


@cache
def _library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.Initialize.argtypes = [ctypes.c_wchar_p]
    library.Initialize.restype = ctypes.c_void_p
    for function in (library.Controller, library.Screen, library.Memory):
        function.restype = ctypes.POINTER(ctypes.c_uint8)
    return library


class _Version8:
    """nes-py 8's C library, with the methods of nes-py 9's NativeEmulator."""

    def __init__(self, library: ctypes.CDLL, rom_path: str) -> None:
        self._library = library
        self._handle = ctypes.c_void_p(library.Initialize(rom_path))
        self._pad = library.Controller(self._handle, 0)

    def screen_buffer(self) -> Bytes:
        bgrx = np.ctypeslib.as_array(self._library.Screen(self._handle), (HEIGHT, WIDTH, 4))
        return bgrx[..., 2::-1]

    def ram_buffer(self) -> Bytes:
        return np.ctypeslib.as_array(self._library.Memory(self._handle), (RAM_SIZE,))

    def frame_advance(self, buttons: int) -> None:
        self._pad[0] = buttons
        self._library.Step(self._handle)

    def reset(self) -> None:
        self._library.Reset(self._handle)

    def backup(self) -> None:
        self._library.Backup(self._handle)

    def restore(self) -> None:
        self._library.Restore(self._handle)

    def __del__(self) -> None:
        self._library.Close(self._handle)


def _power_on(rom: Rom) -> Any:
    library = next(package_folder("nes_py").glob("lib_nes_env*"), None)
    with tempfile.TemporaryDirectory() as folder:  # nes-py reads only files, and no mended header
        (path := Path(folder, "game.nes")).write_bytes(rom.data)
        if library is None:
            from nes_py._native import NativeEmulator

            emulator = NativeEmulator(str(path))
        else:
            # Version 8 narrows each character of the path to a byte, so hand it the bytes.
            emulator = _Version8(_library(library), bytes(path).decode("latin-1"))
    emulator.reset()
    return emulator


def _colour_key(rgb: Bytes) -> NDArray[np.int32]:
    """18 bits of each colour, which is enough to tell the palette's colours apart."""
    red, green, blue = (rgb[..., channel].astype(np.int32) >> 2 for channel in range(3))
    return red << 12 | green << 6 | blue


def _shaded(pictures: list[Bytes], shades: Bytes) -> NDArray[np.uint16]:
    shade_by_key = np.zeros(1 << 18, np.uint16)
    shade_by_key[_colour_key(palette.RGB)] = shades
    return shade_by_key[np.stack([_colour_key(picture) for picture in pictures])]


def _shrunk(shaded: NDArray[np.uint16]) -> Bytes:
    blocks = [shaded[:, y::SHRINK, x::SHRINK] for y in range(SHRINK) for x in range(SHRINK)]
    return np.asarray(sum(blocks) // len(blocks), np.uint8)


def _centre(shaded: NDArray[np.uint16], shade: int) -> Point:
    lines, columns = (shaded == shade).nonzero()
    return (int(columns.mean()), int(lines.mean())) if len(lines) else (WIDTH // 2, HEIGHT // 2)


def _track(screen: Bytes, marks: Sequence[Mark], last: Point) -> Point:
    for reach in (NEAR, 2 * WIDTH):
        # Not in line 0, where nes-py also draws a sprite that crosses the bottom edge.
        left, top = max(last[0] - reach, 0), max(last[1] - reach, 1)
        keys = _colour_key(screen[top : last[1] + reach, left : last[0] + reach])
        for colour, drop in marks:
            lines, columns = (keys == _colour_key(palette.RGB[colour])).nonzero()
            if len(lines):
                return left + int(columns.mean()), top + int(lines.max()) + drop
    return last


def _cut_out(shaded: NDArray[np.uint16], window: Window, centre: Point) -> NDArray[np.uint16]:
    x, y = centre
    margins = (window.above + window.top, window.height), (window.left, window.width)
    return np.pad(shaded[window.top :], margins)[y : y + window.height, x : x + window.width]


def _chosen(each: list[T], machines: Machines) -> list[T]:
    return each if machines is None else [each[machine] for machine in machines]


class NesPyConsole:
    shares_states = False

    def __init__(self, rom: Rom, size: int) -> None:
        self._emulators = [_power_on(rom) for _ in range(size)]
        self._rams = [emulator.ram_buffer() for emulator in self._emulators]
        self._screens = [emulator.screen_buffer() for emulator in self._emulators]
        self._saved: list[Any] = [None] * size
        self._watches: dict[int, set[int]] = {}
        self._frames = [0] * size
        self._marks: Sequence[Mark] = ()
        self._tracked = [(0, 0)] * size
        self._untorn = [Untorn.at_power_on()] * size  # kept up only while there are marks
        self.ram = np.stack(self._rams)

    def watch(self, values_by_address: Mapping[int, Iterable[int]]) -> None:
        self._watches = {address: set(values) for address, values in values_by_address.items()}

    def frames(self, machine: int) -> int:
        return self._frames[machine]

    def track(self, marks: Sequence[Mark]) -> None:
        self._marks = marks

    def tracked(self, machine: int) -> Point:
        return self._tracked[machine]

    def run(self, buttons: Bytes, played: NDArray[np.int32]) -> Sequence[int]:
        stopped = []
        for machine, ram in enumerate(self._rams):
            ram[:] = self.ram[machine]
            for pressed in buttons[machine, played[machine] :].tolist():
                self._run_frame(machine, pressed)
                played[machine] += 1
                if any(ram[address] in values for address, values in self._watches.items()):
                    stopped.append(machine)
                    break
            self.ram[machine] = ram
        return stopped

    def perform(self, scripts: Mapping[int, Script]) -> None:
        for machine, script in scripts.items():
            self._rams[machine][:] = self.ram[machine]
            script.follow(self._rams[machine], partial(self._run_frame, machine, 0))
            self.ram[machine] = self._rams[machine]

    def rgb(self, machines: Machines = None) -> Bytes:
        screens = _chosen(self._screens, machines)
        pictures = np.empty((len(screens), HEIGHT, WIDTH, 3), np.uint8)
        for picture, screen in zip(pictures, screens, strict=True):
            for channel in range(3):  # several times faster than one reversed copy
                picture[..., channel] = screen[..., channel]
        return pictures

    def small(self, shades: Bytes, rows: int, machines: Machines = None) -> Bytes:
        screens = _chosen(self._screens, machines)
        return _shrunk(_shaded([screen[-rows * SHRINK :] for screen in screens], shades))

    def window(self, shades: Bytes, window: Window, machines: Machines = None) -> Bytes:
        if window.shade is None:
            whole = [each.picture for each in _chosen(self._untorn, machines)]
            shaded, centres = _shaded(whole, shades), _chosen(self._tracked, machines)
            for picture, keys in zip(shaded, map(_colour_key, whole), strict=True):
                picture[keys == keys[0, 0]] = 0
        else:
            shaded = _shaded(_chosen(self._screens, machines), shades)
            centres = [_centre(picture, window.shade) for picture in shaded]
        cuts = [_cut_out(picture, window, at) for picture, at in zip(shaded, centres, strict=True)]
        if window.channels == 1:
            return _shrunk(np.stack(cuts))
        fields = np.stack(cuts)[..., None] >> 2 * np.arange(window.channels, dtype=np.uint16) & 3
        return _shrunk(fields * np.uint16(80))

    def save(self, machine: int) -> object:
        self._rams[machine][:] = self.ram[machine]
        self._emulators[machine].backup()
        self._saved[machine] = self._tracked[machine], self._untorn[machine], self._frames[machine]
        return self._saved[machine]

    def load(self, machine: int, state: Any) -> None:
        if state is None or state is not self._saved[machine]:
            raise ValueError("nes-py has one save slot: it can load only a machine's latest state")
        self._emulators[machine].restore()
        self._tracked[machine], self._untorn[machine], self._frames[machine] = state
        self.ram[machine] = self._rams[machine]

    def close(self) -> None:
        self._rams, self._screens, self._emulators = [], [], []

    def _run_frame(self, machine: int, buttons: int) -> None:
        self._emulators[machine].frame_advance(buttons)
        self._frames[machine] += 1
        if self._marks:
            whole = self._untorn[machine] = self._untorn[machine].after(self._screens[machine])
            self._tracked[machine] = _track(whole.picture, self._marks, self._tracked[machine])
