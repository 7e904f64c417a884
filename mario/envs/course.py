"""All that search and practice need of a game: save, restore, and a measure of progress."""

from enum import StrEnum
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from mario.envs.task import Emulation, EnvSettings
from mario.nes.console import Button, Bytes, Console

FOOTHOLD_SIZE = 32  # pixels each way. Coarse cells are what make a search cheap.
CELL_WIDTH, CELL_HEIGHT = 32, 16  # pixels: a maze's corridors are three blocks apart

Moment = tuple[Any, int]  # a Console's state, and the buttons that were held


class End(StrEnum):
    CLEAR = "clear"
    DEATH = "death"  # or, in Mario, leaving the stage by a warp zone
    STALL = "stall"
    TIMEOUT = "timeout"


class Course(Protocol):
    """A game's rules over a batch of machines."""

    console: Console
    ram: Bytes
    ends: dict[int, End]  # the machines whose episode is over, which stand still
    forward: Button  # the way that progress mostly lies

    def play(self, buttons: Bytes) -> object:
        """Play `buttons[machine, frame]`, and note the episodes that end."""

    def places(self) -> NDArray[np.int64]:
        """[3, machines]: each player's area, its x there, and a number for its cell."""

    def foothold(self, machine: int, finer: bool) -> bytes | None:
        """The cell for a search to return to. There is none where the player may be doomed.

        A search that is stuck asks for `finer` cells, which may tell more states apart.
        """


class CourseEnv(Protocol):
    """A VectorEnv whose episodes can begin at any moment of play."""

    @property
    def game(self) -> Course: ...

    def save(self, machine: int) -> Moment: ...

    def restore(self, machine: int, moment: Moment) -> None: ...


@runtime_checkable
class CourseTask(Protocol):
    """A Task that runs on the NES."""

    name: str
    all_actions: str  # the action set that holds every other

    @property
    def searchable(self) -> bool:
        """Whether it is one course, with a measure of progress and an end that is a clear."""

    def buttons(self, action_set: str) -> tuple[Button, ...]:
        """The buttons that each action holds."""

    def course(self, emulation: Emulation, machines: int) -> Course:
        """A batch whose first machine stands at the true start."""

    def emulators(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, autoreset: bool
    ) -> VectorEnv:
        """The batch beneath `make_env`'s wrappers."""


def beneath(env: VectorEnv) -> CourseEnv:
    """The emulators of a CourseTask's batch."""
    return cast(CourseEnv, env.unwrapped)
