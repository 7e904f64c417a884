"""Where Super Mario Bros. keeps things.

A reader takes RAM of [2048] or [machines, 2048], unless it speaks of one machine. Those that take a
memoryview of one machine's are the quickest.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mario.nes.console import Bytes

FRAME_COUNTER = 0x0009
PLAYER_STATE = 0x000E
ACTOR_PRESENT, ACTOR_KIND, ACTOR_SLOTS = 0x000F, 0x0016, 6  # enemies, lifts and the like
FOOTING = 0x001D
X_PAGE, X_IN_PAGE = 0x006D, 0x0086
Y_SCREEN = 0x00B5  # 0 above the screen, 1 on it, more below it
Y_IN_SCREEN = 0x00CE
Y_AS_DRAWN = 0x03B8
AREA_DATA = 0x00E7  # two bytes
BLOCKS = 0x0500  # two pages of 13 rows of 16
AREA_CHANGE_TIMER = 0x06DE
FIREBALLS = [0x24, 0x25], [0x8D, 0x8E], [0xD5, 0xD6]  # his two: their states, x in a page, and y
SWIMMING = 0x0704
SCROLL_PAGE, SCROLL_IN_PAGE, SCROLL_LOCK = 0x071A, 0x071C, 0x0723
MAZE_TURNS = (0x06D9, 0x06DA)  # the right turns taken, and all turns, in a maze of several
MAZE_COUNTERS = (0x0745, *MAZE_TURNS)
IN_COIN_HEAVEN = 0x0743  # which is left by falling out of it
AREA_TYPE, NEXT_AREA = 0x074E, 0x0750
IS_SMALL, POWER = 0x0754, 0x0756
LIVES, COINS = 0x075A, 0x075E
STAGE, WORLD, AREA = 0x075C, 0x075F, 0x0760
MODE, MODE_TASK = 0x0770, 0x0772
INTERVAL_TIMER = 0x077F  # counts down the frames to the slow timers' next tick
INJURY_TIMER, STAR_TIMER, SCREEN_TIMER = 0x079E, 0x079F, 0x07A0
RANDOM = 0x07A7  # seven bytes
SCORE, COINS_SHOWN, CLOCK = 0x07DE, 0x07ED, 0x07F8  # six, two and three decimal digits
TENS_OF_POINTS = 0x07DD  # six decimal digits. SCORE, as gym-super-mario-bros has it, lacks millions

# Values of PLAYER_STATE
ON_FLAGPOLE, LEAVING_FLAGPOLE = 0x04, 0x05
BUSY = (0x00, 0x01, 0x02, 0x03, ON_FLAGPOLE, LEAVING_FLAGPOLE, 0x07)  # the pad is ignored
DEAD, IN_CONTROL, DYING = 0x06, 0x08, 0x0B

ON_GROUND = 0  # a value of FOOTING
IN_PLAY, AXE_TAKEN = 1, 2  # values of MODE
LOADING_AREA = 0  # a value of MODE_TASK
NO_LIVES = 0xFF
COINS_FOR_A_LIFE = 100  # at which COINS goes back to 0
POWERS = ("small", "big", "fire")  # the values of POWER

_DIGITS = np.array([100, 10, 1])
_READ = np.array([X_PAGE, X_IN_PAGE, Y_SCREEN, Y_AS_DRAWN, WORLD, STAGE, *range(CLOCK, CLOCK + 3)])


class Readings(NamedTuple):
    """What every step needs to know of each machine."""

    x: NDArray[np.int64]  # as `x_position` has it
    y: NDArray[np.int64]  # the height above the bottom of the screen
    clock: NDArray[np.int64]
    world: NDArray[np.int64]  # from 1
    stage: NDArray[np.int64]


def read(ram: Bytes) -> Readings:
    """RAM is gone through once for them all, since each machine's lies far from the next."""
    found = ram.T[_READ].astype(np.int64)
    page, x, y_screen, y, world, stage = found[:6]
    x = (256 * page + x) * (page < 128)
    return Readings(x, np.where(y_screen, 255, 510) - y, _DIGITS @ found[6:], world + 1, stage + 1)


def x_position(ram: Bytes) -> NDArray[Any]:
    """Left of a stage's edge the page wraps to 255. That reads as 0, not as 65,535."""
    return np.maximum(ram[..., X_PAGE].view(np.int8) * np.int64(256) + ram[..., X_IN_PAGE], 0)


def x_of(ram: Bytes) -> int:
    """`x_position` of one machine, for which plain numbers are twenty times as quick."""
    page = ram.item(X_PAGE)
    return 256 * page + ram.item(X_IN_PAGE) if page < 128 else 0


def scroll(ram: Bytes) -> int:
    """The x of the left edge of one machine's screen."""
    return 256 * int(ram[SCROLL_PAGE]) + int(ram[SCROLL_IN_PAGE])


def x_on_screen(ram: Bytes) -> NDArray[np.uint8]:
    return ram[..., X_IN_PAGE] - ram[..., SCROLL_IN_PAGE]  # bytes wrap, as the pages do


def clock(ram: Bytes) -> NDArray[Any]:
    return ram[..., CLOCK : CLOCK + 3] @ _DIGITS


def clock_of(ram: Bytes) -> int:
    """`clock` of one machine."""
    return 100 * ram.item(CLOCK) + 10 * ram.item(CLOCK + 1) + ram.item(CLOCK + 2)


def clock_digits(ram: memoryview) -> memoryview:
    return ram[CLOCK : CLOCK + 3]


def points(ram: Bytes) -> int:
    """The number under MARIO on one machine's screen."""
    return int(ram[TENS_OF_POINTS : TENS_OF_POINTS + 6] @ 10 ** np.arange(6, 0, -1))


def level(ram: Bytes) -> tuple[int, int]:
    """One machine's world and stage, from 1."""
    return ram.item(WORLD) + 1, ram.item(STAGE) + 1


def area(ram: Bytes) -> tuple[int, ...]:
    """Names the room that one machine is in. Each room counts x from its own left edge."""
    return (*level(ram), ram.item(AREA_DATA), ram.item(AREA_DATA + 1))


def dying(ram: memoryview) -> bool:
    # As the next area loads, the coin heaven's flag is cleared a moment before his height is.
    in_the_stage = ram[IN_COIN_HEAVEN] == 0 and ram[MODE_TASK] != LOADING_AREA
    return ram[PLAYER_STATE] in (DYING, DEAD) or (ram[Y_SCREEN] > 1 and in_the_stage)


def cleared(ram: memoryview) -> bool:
    """The flag or the axe. Mario climbs a vine as he does the pole, but in neither state."""
    return ram[PLAYER_STATE] in (ON_FLAGPOLE, LEAVING_FLAGPOLE) or ram[MODE] == AXE_TAKEN


def in_a_scene(ram: memoryview) -> bool:
    """Whether the game is ignoring the pad."""
    return ram[PLAYER_STATE] in BUSY or ram[MODE] == AXE_TAKEN
