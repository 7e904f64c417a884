"""All that search and practice need of a game: save, restore, and a measure of progress."""

from enum import StrEnum
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from mario.envs.task import Emulation, EnvSettings
from mario.envs.wrappers.batches import Info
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
    file_stem: str
    env_id: str
    all_actions: str  # the action set that holds every other

    @property
    def searchable(self) -> bool:
        """Whether it is one course, with a measure of progress and an end that is a clear."""

    def buttons(self, action_set: str) -> tuple[Button, ...]:
        """The buttons that each action holds."""

    def course(self, emulation: Emulation, machines: int) -> Course:
        """A batch whose first machine stands at the true start."""

    def arguments(self, settings: EnvSettings) -> dict[str, Any]:
        """Those with which `gymnasium.make(env_id)` shows a policy its frames."""

    def emulators(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, autoreset: bool
    ) -> VectorEnv:
        """The batch beneath `make_env`'s wrappers."""


def beneath(env: VectorEnv) -> CourseEnv:
    """The emulators of a CourseTask's batch."""
    return cast(CourseEnv, env.unwrapped)


def with_masks(info: Info, mask: np.ndarray, ends: dict[int, End]) -> Info:
    """A batch's info, with Gymnasium's mask for each key, and `end` for the episodes that have."""
    info |= {f"_{key}": mask for key in info}
    if ends:
        info["end"], info["_end"] = np.empty(len(mask), object), np.zeros(len(mask), bool)
        for machine, end in ends.items():
            info["end"][machine], info["_end"][machine] = end.value, True
    return info


def final_entries(observations: Bytes, firsts: Bytes, machines: list[int], last: Info) -> Info:
    """What info tells of the episodes that these machines have left, whose own info was `last`.

    The new episodes' first pictures take their place in `observations`.
    """
    finals, done = np.empty(len(observations), object), last["_end"].copy()
    for machine, first in zip(machines, firsts, strict=True):
        finals[machine], observations[machine] = observations[machine].copy(), first
    return {"final_obs": finals, "_final_obs": done, "final_info": last, "_final_info": done}
