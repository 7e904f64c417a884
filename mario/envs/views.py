"""The views: the pictures that a policy can be given. A stored policy depends on their bytes."""

from collections.abc import Callable
from dataclasses import dataclass

from mario.envs import palette
from mario.envs.console import HEIGHT, SHRINK, WIDTH, Bytes, Console, Mark, Window

STATUS_BAR = 32  # lines
SMALL_ROWS = (HEIGHT - STATUS_BAR) // SHRINK
# Wherever he is, what is a jump ahead of Mario is then in the same place, and is learned only once.
AROUND_MARIO = Window(palette.MARIO_SHADE, left=32, above=64, width=128, height=160, top=STATUS_BAR)
# From his feet, so that the ground is in the same place whether he is small or big.
AROUND_HIS_FEET = Window(None, left=32, above=95, width=160, height=192, top=STATUS_BAR)


@dataclass(frozen=True)
class View:
    shape: tuple[int, ...]
    draw: Callable[[Console], Bytes]
    marks: tuple[Mark, ...] = ()  # that the console must track
    pooled: bool = False  # an observation is the maximum of a step's last two frames


VIEWS = {
    "rgb": View((HEIGHT, WIDTH, 3), lambda console: console.rgb()),
    "rgb-max": View((HEIGHT, WIDTH, 3), lambda console: console.rgb(), pooled=True),
    "small": View(
        (SMALL_ROWS, WIDTH // SHRINK), lambda console: console.small(palette.KEYED, SMALL_ROWS)
    ),
    "centred": View(
        AROUND_MARIO.shape, lambda console: console.window(palette.KEYED, AROUND_MARIO)
    ),
    "tracked": View(
        AROUND_HIS_FEET.shape,
        lambda console: console.window(palette.WITH_BLACK, AROUND_HIS_FEET),
        palette.MARIO_MARKS,
    ),
}
