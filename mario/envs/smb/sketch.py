"""A sketch: what is around Mario, by kind and not by looks. It is read from RAM, for training.

It holds only what can be seen in the last two pictures, so that a network can learn to draw it from
pixels. Its grid follows Mario's feet, and is finest there. Whatever lies between two of the grid's
lines is shared out between them, so a sketch changes smoothly with each pixel of movement.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mario.envs.smb import ram
from mario.envs.smb.tiles import COLUMNS, ROWS, SIDE, TOP
from mario.levels.level import Block
from mario.nes.console import HEIGHT, WIDTH, Bytes

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]

# The grid's lines, in pixels right of Mario's middle and below his feet.
ACROSS = (-45, -29, -13, -5, 3, 11, 19, 27, 35, 43, 59, 75, 91, 107, 123, 139)
DOWN = (-84, -68, -52, -36, -28, -20, -12, -4, 4, 12, 28, 44, 60, 84, 116, 148)
# Likewise for Mario's own movement in a step, in pixels.
RIGHTWARD, DOWNWARD = (-8, -3, 0, 3, 6, 9, 12), (-20, -13, -6, 0, 6, 13, 20)


class Layer(IntEnum):
    SOLID = 0
    FLOOR = 1  # the top of a solid block, or a lift
    STOMPABLE = 2
    HARMFUL = 3
    LIFT = 4  # or a spring
    MOTION = 5  # where lifts and enemies are, less where they were a step ago


GRID = len(Layer), len(DOWN), len(ACROSS)
FLAGS = ("on the ground", "big", "fiery", "swimming", "with the Lost Levels' physics")
OF_MARIO = len(RIGHTWARD) + len(DOWNWARD) + len(FLAGS)  # numbers, which follow the grid's
SIZE = int(np.prod(GRID))
ONE = 32  # in a grid's bytes

_EXITS = [Block.AXE, Block.POLE, Block.POLE_BALL, Block.SIDE_MOUTH_BOTTOM, Block.WATER_MOUTH_BOTTOM]
_VINE = 0x26
_UNSEEN = [Block.EMPTY, Block.HIDDEN_COIN, Block.HIDDEN_LIFE]
_LOOSE = [Block.COIN, Block.WATER_COIN, _VINE]
_IS_SOLID = (~np.isin(range(256), _UNSEEN + _LOOSE + _EXITS)).astype(np.float32)

# Sprites, by the numbers of their 8x8 patterns, which both games share.
_PATTERNS = {
    Layer.LIFT: "5b 75 f0-f3",
    Layer.STOMPABLE: "69-73 7c-7d 88-8c a0-bd d1-d5 dc-df e2-e3 e7-ea f4-f5",
    Layer.HARMFUL: "51-53 64-65 80-83 8e-8f 94-9d be-cc d0 d7 e5-e6 eb-ee",
}
_LAYER_OF = np.zeros(256, np.uint8)  # 0 for what doesn't matter
for _layer, _spans in _PATTERNS.items():
    for _span in _spans.split():
        _LAYER_OF[int(_span[:2], 16) : int(_span[-2:], 16) + 1] = _layer
_BEHIND = 0x20  # a sprite's attribute: a piranha plant in its pipe
_FAR = 512  # pixels, beyond any two places' distance


def _shares(lines: tuple[int, ...], reach: int = 0) -> Floats:
    """[2 * _FAR, lines]: each line's share of a point, from -_FAR on. Past `reach` it has none."""
    points = np.arange(-_FAR, _FAR)
    shares = np.stack([np.interp(points, lines, one) for one in np.eye(len(lines))], 1)
    within = (points >= lines[0] - reach) & (points <= lines[-1] + reach) if reach else True
    return (shares.T * within).T.astype(np.float32)


_ACROSS, _DOWN = _shares(ACROSS, 4), _shares(DOWN, 4)
_RIGHTWARD, _DOWNWARD = _shares(RIGHTWARD), _shares(DOWNWARD)
# The part of each line's ground that lies before a point.
_LEFT_OF, _ABOVE = (np.cumsum(each, 0) / each.sum(0) for each in (_ACROSS, _DOWN))
_BLOCKS_ACROSS = 13  # that the grid can touch


class Scene(NamedTuple):
    """What moves, for each machine. Places are in pixels, from the level's top left corner."""

    x: Numbers  # of Mario's middle
    y: Numbers  # of his feet
    scroll: Numbers
    sprites: Bytes  # [machines, 64, 4]: y, layer, attributes and x on the screen

    @classmethod
    def of(cls, memory: Bytes) -> "Scene":
        def wide(high: int, low: int) -> Numbers:
            return memory[:, high].view(np.int8) * np.int64(256) + memory[:, low]

        sprites = memory[:, ram.SPRITES : ram.SPRITES + 256].reshape(-1, 64, 4).copy()
        layers = _LAYER_OF.take(sprites[..., 1]) * (sprites[..., 0] < HEIGHT - 8)
        layers[np.arange(len(memory))[:, None], memory[:, ram.FIREBALL_SPRITES] // 4] = 0
        sprites[..., 1] = layers
        x, y = wide(ram.X_PAGE, ram.X_IN_PAGE) + 8, wide(ram.Y_SCREEN, ram.Y_IN_SCREEN) - 256 + 32
        # The picture is a frame behind RAM.
        x -= (memory[:, ram.X_SPEED].view(np.int8) + 8) // 16
        y -= memory[:, ram.Y_SPEED].view(np.int8)
        return cls(x, y.clip(-200, 300), wide(ram.SCROLL_PAGE, ram.SCROLL_IN_PAGE), sprites)


def sketch(memory: Bytes, before: Scene, now: Scene, lost_physics: np.ndarray) -> Floats:
    """[machines, SIZE], from RAM of [machines, 2048] and the scenes before and after a step."""
    count = len(memory)
    grid = sketches = np.zeros((count, *GRID), np.float32)
    blocks, first = _blocks(memory, now)
    solid = _IS_SOLID.take(blocks)
    floor = solid.copy()
    floor[:, 1:] *= 1 - solid[:, :-1]

    edges = SIDE * (first[:, None] + np.arange(_BLOCKS_ACROSS + 1))
    edges = edges.clip(now.scroll[:, None], now.scroll[:, None] + WIDTH) - now.x[:, None]
    across = np.diff(_LEFT_OF.take(edges + _FAR, 0, mode="clip"), axis=1)
    tops = TOP + SIDE * np.arange(ROWS + 1) - now.y[:, None] + _FAR
    down = np.diff(_ABOVE.take(tops, 0, mode="clip"), axis=1).mT
    grid[:, Layer.SOLID] = down @ solid @ across
    grid[:, Layer.FLOOR] = _DOWN.take(tops[:, :-1], 0, mode="clip").mT @ floor @ across

    _add_sprites(sketches, now, now, solid, first, memory[:, ram.SWIMMING] != 0)
    _add_sprites(sketches, before, now, solid, first, None)

    flags = (
        memory[:, ram.FOOTING] == ram.ON_GROUND,
        memory[:, ram.IS_SMALL] == 0,
        memory[:, ram.POWER] == ram.POWERS.index("fire"),
        memory[:, ram.SWIMMING] != 0,
        lost_physics,
    )
    mario = np.column_stack(
        [
            _RIGHTWARD.take(now.x - before.x + _FAR, 0, mode="clip"),
            _DOWNWARD.take(now.y - before.y + _FAR, 0, mode="clip"),
            *flags,
        ]
    )
    grid *= ONE
    return {'sketch': grid.clip(-127, 127, out=grid).astype(np.int8), 'mario': mario}


def _blocks(memory: Bytes, now: Scene) -> tuple[Bytes, Numbers]:
    """[machines, ROWS, _BLOCKS_ACROSS] around Mario, and the column of the first."""
    first = (now.x - 48) // SIDE
    pages = memory[:, ram.BLOCKS : ram.BLOCKS + 2 * ROWS * COLUMNS].reshape(-1, 2, ROWS, COLUMNS)
    page, column = np.divmod((first[:, None] + np.arange(_BLOCKS_ACROSS)) % (2 * COLUMNS), COLUMNS)
    return pages[np.arange(len(memory))[:, None], page, :, column].mT, first


def _neighbours(shares: Floats) -> tuple[Numbers, Floats]:
    """For each point, the first of the two lines around it, and [2, points] their shares."""
    line = (shares > 0).argmax(1).clip(max=shares.shape[1] - 2)
    return line, np.take_along_axis(shares, line[:, None] + [0, 1], 1).T.copy()


(_COLUMN, _COLUMN_SHARES), (_ROW, _ROW_SHARES) = _neighbours(_ACROSS), _neighbours(_DOWN)
_CORNERS = np.array([[0, 1], [len(ACROSS), len(ACROSS) + 1]])[..., None]


def _add_sprites(
    sketches: Floats, scene: Scene, now: Scene, solid: Floats, first: Numbers, swimming: np.ndarray | None
) -> None:
    machine, slot = scene.sprites[..., 1].nonzero()
    y, layer, attributes, x = scene.sprites[machine, slot].T.astype(np.int64)
    x, y = x + 4 + scene.scroll[machine], y + np.where(layer == Layer.LIFT, 0, 4)
    row = ((y - TOP) // SIDE).clip(0, ROWS - 1)
    column = (x // SIDE - first[machine]).clip(0, _BLOCKS_ACROSS - 1)
    shown = 1 - solid[machine, row, column] * (attributes & _BEHIND != 0)
    x = (x - now.x[machine] + _FAR).clip(0, 2 * _FAR - 1)
    y = (y - now.y[machine] + _FAR).clip(0, 2 * _FAR - 1)
    shares = shown * _ROW_SHARES[:, None, y] * _COLUMN_SHARES[:, x]
    places = machine * SIZE + _ROW[y] * len(ACROSS) + _COLUMN[x] + _CORNERS

    def add(layers: Numbers | int, weights: Floats | float) -> None:
        at = places + layers * len(DOWN) * len(ACROSS)
        np.add.at(sketches.reshape(-1), at.ravel(), (shares * weights).astype(np.float32).ravel())

    if swimming is None:
        add(Layer.MOTION, -1.0)
        return
    layer[swimming[machine] & (layer == Layer.STOMPABLE)] = Layer.HARMFUL
    add(layer, 0.6)
    add(Layer.FLOOR, 0.6 * (layer == Layer.LIFT))
    add(Layer.MOTION, 1.0)
