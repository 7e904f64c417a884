"""The interface that both emulators meet: a batch of NES machines that knows no game."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntFlag
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Machines = Sequence[int] | None  # some of a batch's, or else all

HEIGHT, WIDTH = 240, 256
RAM_SIZE = 0x800
EXPANSION = range(0x5000, 0x8000)  # where a game pak may have data, below its program
SHRINK = 4
NEAR = 32  # pixels


class Button(IntFlag):
    NONE = 0
    A = 0x01
    B = 0x02
    SELECT = 0x04
    START = 0x08
    UP = 0x10
    DOWN = 0x20
    LEFT = 0x40
    RIGHT = 0x80


class Window(NamedTuple):
    """A part of the picture that follows a figure. Lengths are in pixels."""

    # It follows the mean place of this shade's pixels, rounded down, or else the picture's centre.
    # With None it follows what `Console.track` does, and the first pixel's colour gets shade 0.
    shade: int | None
    left: int  # how far it reaches from there
    above: int
    width: int
    height: int
    top: int  # lines above this one are searched, but not shown
    # With 4, a shade is four fields of 2 bits, lowest first. A block gets 80 times each one's mean.
    channels: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        blocks = self.height // SHRINK, self.width // SHRINK
        return blocks if self.channels == 1 else (*blocks, self.channels)


class Mark(NamedTuple):
    """A colour that only one figure has."""

    colour: int
    drop: int  # lines from its lowest pixel down to the figure's feet


class Wait(NamedTuple):
    """So many frames with no button held, or fewer if RAM, seen before each, says to stop."""

    frames: int
    first: Mapping[int, int] = {}  # written to RAM as it begins
    held: Mapping[int, int] = {}  # written before each of its frames
    during: Mapping[int, Collection[int]] = {}  # if given, it lasts while any has such a value
    until: Mapping[int, Collection[int]] = {}  # it ends once any has such a value

    def is_over(self, memory: Bytes) -> bool:
        def any_fires(watches: Mapping[int, Collection[int]]) -> bool:
            return any(memory.item(address) in values for address, values in watches.items())

        return any_fires(self.until) or (bool(self.during) and not any_fires(self.during))


@dataclass(frozen=True, eq=False)
class Script:
    """What a machine can do with no player, so that a batch's threads can do it without Python."""

    waits: Sequence[Wait]

    def follow(self, memory: Bytes, run_frame: Callable[[], object]) -> None:
        for wait in self.waits:
            memory[list(wait.first)] = list(wait.first.values())
            for _ in range(wait.frames):
                if wait.is_over(memory):
                    break
                memory[list(wait.held)] = list(wait.held.values())
                run_frame()


class Console(Protocol):
    ram: Bytes
    """[machines, 2048]. Writing to it writes to the machines."""
    shares_states: bool
    """Whether a state that one machine saved can be loaded into another."""

    def watch(self, values_by_address: Mapping[int, Iterable[int]]) -> None:
        """From now on, stop a machine after any frame that leaves one of these values in RAM.

        This lets rules written in Python see every frame that matters without looking at each.
        """

    def frames(self, machine: int) -> int:
        """How many it has run since power-on: part of the state."""

    def track(self, marks: Sequence[Mark]) -> None:
        """Look in every whole picture, from the first, for a figure's feet: part of the state.

        They are at the mean x of a mark's pixels and their lowest line, and stay put while none
        is in sight. Marks within NEAR of it count before others, and earlier marks before later.
        """

    def tracked(self, machine: int) -> tuple[int, int]:
        """That place's x and y."""

    def run(self, buttons: Bytes, played: NDArray[np.int32]) -> Sequence[int]:
        """Machine i plays `buttons[i, played[i]:]`, an entry a frame, counting `played[i]` up.

        Returns the machines that a watch stopped.
        """

    def perform(self, scripts: Mapping[int, Script]) -> None:
        """Each of these machines follows its script to the end. No watch stops it."""

    def rgb(self, machines: Machines = None) -> Bytes:
        """The pictures, in a new array of [machines, 240, 256, 3]."""

    def small(self, shades: Bytes, rows: int, machines: Machines = None) -> Bytes:
        """The bottom of the pictures, in a new array of [machines, rows, 64].

        Each of the 64 colours takes its shade, and each 4x4 block its mean, rounded down.
        """

    def window(self, shades: Bytes, window: Window, machines: Machines = None) -> Bytes:
        """As `small`, of a window. What lies outside the picture is 0."""

    def save(self, machine: int) -> Any:
        """A state for `load`. On nes-py it fits only that machine, and only until its next save."""

    def load(self, machine: int, state: Any) -> None: ...

    def close(self) -> None: ...


def press(console: Console, machine: int, *frames: int) -> None:
    """One machine plays these buttons, a frame each. No watch stops it."""
    buttons = np.zeros((len(console.ram), len(frames)), np.uint8)
    buttons[machine] = frames
    played = np.full(len(buttons), len(frames), np.int32)
    played[machine] = 0
    while played[machine] < len(frames):
        console.run(buttons, played)
