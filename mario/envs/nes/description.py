"""All that is known of a game beside its ROM: its buttons, its start, and what its RAM means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from mario.base.errors import MarioError
from mario.envs.nes.formulas import Formula, Variables
from mario.nes.console import Button

MOST_ACTIONS = 256  # a search keeps an action in a byte
# Beside the variables, a step's info has these, and Gymnasium's wrappers add the last.
RESERVED = ("x_pos", "end", "drill", "final_obs", "final_info", "episode")

# Stable Retro's choice: one from each group, of which the first changes fastest.
GROUPS = (
    (Button.NONE, Button.UP, Button.DOWN),
    (Button.NONE, Button.LEFT, Button.RIGHT),
    (Button.NONE, Button.B, Button.A, Button.A | Button.B),
)


def combinations(groups: Sequence[Iterable[Button]]) -> tuple[Button, ...]:
    return tuple(Button(sum(choice)) for choice in product(*groups[::-1]))


PLAYING_ACTIONS = combinations(GROUPS)


@dataclass(frozen=True)
class Place:
    """Where the player is, in about pixels. Progress is a rise in `x`."""

    x: Formula
    y: Formula
    area: Formula
    steady: Formula  # whether a search may return here
    forward: Button


@dataclass(frozen=True)
class Description:
    """With no arguments, it is of any game: from power-on, with every button and no rules."""

    source: Path | None = None
    sha1s: tuple[str, ...] = ()  # of the ROMs that it fits, or else it fits any
    patch: Path | None = None
    state: Path | None = None  # or else the game begins at power-on
    opening: bytes = b""  # the buttons of each frame from there to an episode's start
    actions: tuple[Button, ...] = (*PLAYING_ACTIONS, Button.START, Button.SELECT)
    variables: Variables = field(default_factory=Variables)
    reward: Formula | None = None
    shaped_reward: Formula | None = None
    clear: Formula | None = None
    death: Formula | None = None
    max_frames: int | None = None
    place: Place | None = None

    @property
    def rewards(self) -> list[str]:
        """Those that its environment can pay. Training takes the last."""
        has = {"standard": True, "new-ground": self.place, "shaped": self.shaped_reward}
        return [name for name in has if has[name]]


def buttons_of(names: Iterable[str]) -> Button:
    buttons = Button.NONE
    for name in names:
        if (word := name.strip().upper().replace("NOTHING", "NONE")) not in Button.__members__:
            raise MarioError(
                f"there is no button {name.strip()!r}. Join these with +: up, down, left, right, "
                "A, B, start, select. For none, write nothing."
            )
        buttons |= Button[word]
    return buttons
