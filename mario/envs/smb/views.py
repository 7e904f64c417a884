"""The views: what an observation shows. A stored policy depends on their bytes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mario.envs.smb import tiles
from mario.nes import palette
from mario.nes.console import (
    HEIGHT,
    RAM_SIZE,
    SHRINK,
    WIDTH,
    Bytes,
    Console,
    Machines,
    Mark,
    Window,
)

# In plain grey, Mario and his enemies are nearly the shade of the sky. So a shade is the brighter
# of red and green, which favours them, and the two blue hues of sky and water are keyed out to
# black, as night already is. The greens are dimmed, or bushes and hills would hide who passes them.
_BLUE_HUES, _GREEN_HUES = (1, 2), (9, 10, 11)
_HUES = np.arange(64) % 16
_STRENGTHS = np.select([np.isin(_HUES, _BLUE_HUES), np.isin(_HUES, _GREEN_HUES)], [0, 0.3], 1)
KEYED = (_STRENGTHS * palette.RGB[:, :2].max(1)).astype(np.uint8)

# Of Mario's hair, shirt and boots. Nothing else in the game has this colour, nor another its shade.
MARIO_SHADE = int(KEYED[0x18])

# Bullets, hammers and beetles are black. For a view that keys out the sky's own colour, black has
# a shade, so that they show by day.
WITH_BLACK = np.where(palette.RGB.any(1), KEYED, 110).astype(np.uint8)

# Red, green, blue and opacity, in 2 bits each. The sky is keyed out, and so is transparent.
RGBA = (palette.RGB // 64 @ (1, 4, 16) + 3 * 64).astype(np.uint8)

# That olive again, and the cream of fiery Mario's cap and overalls, which end above his boots.
MARIO_MARKS = (Mark(0x18, drop=0), Mark(0x37, drop=4))

STATUS_BAR = 32  # lines
SMALL_ROWS = (HEIGHT - STATUS_BAR) // SHRINK
# Wherever he is, what is a jump ahead of Mario is then in the same place, and is learned only once.
AROUND_MARIO = Window(MARIO_SHADE, left=32, above=64, width=128, height=160, top=STATUS_BAR)
# From his feet, so that the ground is in the same place whether he is small or big.
AROUND_HIS_FEET = Window(None, left=32, above=95, width=160, height=192, top=STATUS_BAR)
# On a level that it has never seen, a policy must look as far ahead as the screen goes.
TO_THE_EDGE = Window(None, left=48, above=95, width=192, height=192, top=STATUS_BAR, channels=4)
# From the top of a high jump, this one still shows where Mario will land.
TO_THE_GROUND = TO_THE_EDGE._replace(above=87, height=240)


Draw = Callable[[Console, Machines], Bytes]


@dataclass(frozen=True)
class View:
    shape: tuple[int, ...]
    draw: Draw
    marks: tuple[Mark, ...] = ()  # that the console must track
    pooled: bool = False  # an observation is the maximum of a step's last two frames
    pixels: bool = True  # else it is read from RAM, and no policy of ours may see it
    highest: int = 255


def _rgb(console: Console, machines: Machines) -> Bytes:
    return console.rgb(machines)


def _small(console: Console, machines: Machines) -> Bytes:
    return console.small(KEYED, SMALL_ROWS, machines)


def _window(shades: Bytes, window: Window) -> Draw:
    return lambda console, machines: console.window(shades, window, machines)


def _ram(console: Console, machines: Machines) -> Bytes:
    return console.ram.copy() if machines is None else console.ram.take(machines, 0)


def _tiles(console: Console, machines: Machines) -> Bytes:
    return tiles.tile_grid(_ram(console, machines))


VIEWS = {
    "rgb": View((HEIGHT, WIDTH, 3), _rgb),
    "rgb-max": View((HEIGHT, WIDTH, 3), _rgb, pooled=True),
    "small": View((SMALL_ROWS, WIDTH // SHRINK), _small),
    "centred": View(AROUND_MARIO.shape, _window(KEYED, AROUND_MARIO)),
    "tracked": View(AROUND_HIS_FEET.shape, _window(WITH_BLACK, AROUND_HIS_FEET), MARIO_MARKS),
    "colour": View(TO_THE_EDGE.shape, _window(RGBA, TO_THE_EDGE), MARIO_MARKS),
    "wide": View(TO_THE_GROUND.shape, _window(RGBA, TO_THE_GROUND), MARIO_MARKS),
    "ram": View((RAM_SIZE,), _ram, pixels=False),
    "tiles": View((tiles.ROWS, tiles.COLUMNS), _tiles, pixels=False, highest=tiles.MARIO),
}
