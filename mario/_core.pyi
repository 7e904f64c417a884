"""The NES core and the layers, built from native/."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

class State:
    def __init__(self, data: bytes, pak: GamePak | None = None) -> None: ...
    @staticmethod
    def from_parts(pak: GamePak, parts: object, /) -> State: ...
    def __bytes__(self) -> bytes: ...

class Program:
    def __init__(self, rom: bytes, nes_py_timing: bool = False) -> None: ...
    @property
    def translated(self) -> bool: ...
    def trace(self, pc: int, cycle: int, stride: int, count: int) -> list[list[int]]: ...

class GamePak:
    def __init__(self, program: Program, expansion: bytes, /) -> None: ...
    @property
    def expansion(self) -> bytes: ...

Writes: TypeAlias = dict[int, int]
Watches: TypeAlias = dict[int, list[int]]

class Script:
    def __init__(self, waits: list[tuple[int, Writes, Writes, Watches, Watches]], /) -> None: ...

class Batch:
    def __init__(
        self, program: Program, size: int, threads: int, skip_idle: bool, translate: bool
    ) -> None: ...
    @property
    def ram(self) -> NDArray[np.uint8]: ...
    @property
    def work_ram(self) -> NDArray[np.uint8]: ...
    def gather(
        self, addresses: NDArray[np.uint16], out: NDArray[np.uint8], machine: int | None = None
    ) -> None: ...
    def watch(self, values_by_address: Watches, /) -> None: ...
    def run(
        self, buttons: NDArray[np.uint8], played: NDArray[np.int32], stopped: NDArray[np.bool_]
    ) -> bool: ...
    def perform(self, machines: list[int], scripts: list[Script], /) -> None: ...
    def draw_rgb(
        self,
        palette: NDArray[np.uint8],
        torn: bool,
        out: NDArray[np.uint8],
        machines: Sequence[int] | None = None,
    ) -> None: ...
    def draw_small(
        self,
        shades: NDArray[np.uint8],
        out: NDArray[np.uint8],
        machines: Sequence[int] | None = None,
    ) -> None: ...
    def draw_window(
        self,
        shades: NDArray[np.uint8],
        shade: int,
        left: int,
        above: int,
        top: int,
        out: NDArray[np.uint8],
        machines: Sequence[int] | None = None,
    ) -> None: ...
    def draw_tracked(
        self,
        shades: NDArray[np.uint8],
        shade: int,
        left: int,
        above: int,
        top: int,
        out: NDArray[np.uint8],
        machines: Sequence[int] | None = None,
    ) -> None: ...
    def lay_out(
        self,
        sprites: NDArray[np.uint8],
        places: NDArray[np.int64],
        machines: Sequence[int] | None = None,
    ) -> None: ...
    def frames(self, index: int, /) -> int: ...
    def track(self, colours_and_drops: list[tuple[int, int]], /) -> None: ...
    def tracked(self, index: int, /) -> list[int]: ...
    def listen(self, index: int, /) -> None: ...
    def heard(self, index: int, /) -> bytes: ...
    def save(self, index: int, /) -> State: ...
    def load(self, index: int, state: State, /) -> None: ...
    def insert(self, index: int, pak: GamePak, /) -> None: ...
    def pak(self, index: int, /) -> GamePak: ...
    def power_on(self, index: int, /) -> None: ...

SAMPLE_RATE: int

class Synthesiser:
    def __init__(self, pal: bool, frames_per_second: float) -> None: ...
    def play_frame(self, events: NDArray[np.int32], cycles: int) -> bytes: ...

def convolution_fits(depth: int, channels: int, side: int) -> bool: ...
def convolve(
    input: np.ndarray,
    means: np.ndarray | None,
    kernels: np.ndarray,
    bias: np.ndarray,
    stride: int,
    maps: np.ndarray,
    threads: int,
) -> None: ...
def convolve_backward(
    input: np.ndarray,
    means: np.ndarray | None,
    kernels: np.ndarray,
    maps: np.ndarray,
    grad_output: np.ndarray,
    stride: int,
    input_grad: np.ndarray | None,
    kernels_grad: np.ndarray,
    bias_grad: np.ndarray,
    threads: int,
) -> None: ...

Layers: TypeAlias = tuple[np.ndarray, ...]

class Trace:
    def backward(
        self,
        pixels: np.ndarray,
        actions: np.ndarray,
        weights: Layers,
        features: np.ndarray,
        grad_output: np.ndarray,
        gradients: Layers,
        threads: int,
    ) -> None: ...

def encoder_fits(depth: int, channels: int, side: int, map_size: int, hidden: int) -> bool: ...
def encode(
    pixels: np.ndarray,
    actions: np.ndarray,
    weights: Layers,
    layer_norm: bool,
    features: np.ndarray,
    threads: int,
) -> Trace: ...
