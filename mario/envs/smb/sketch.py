"""Super Mario Bros.'s sketches, which only training reads. `base/sketches.py` has their form.

A sketch holds only what the last two pictures show, so that an eye can learn to draw it.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mario.base.sketches import ACROSS, CELL, DOWN, DOWNWARD, GRID, ONE, RIGHTWARD, Layer, shares
from mario.envs.smb import ram
from mario.envs.smb.tiles import COLUMNS, ROWS, SIDE, TOP
from mario.levels.level import Block
from mario.nes.console import HEIGHT, WIDTH, Bytes
from mario.nes.native import Layout

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]

_VINE = 0x26
_UNSEEN = [Block.EMPTY, Block.HIDDEN_COIN, Block.HIDDEN_LIFE]
_LOOSE = [Block.COIN, Block.WATER_COIN, _VINE]
_EXITS = [Block.AXE, Block.POLE, Block.POLE_BALL, Block.SIDE_MOUTH_BOTTOM, Block.WATER_MOUTH_BOTTOM]
_IS_SOLID = (~np.isin(range(256), _UNSEEN + _LOOSE + _EXITS)).astype(np.float32)
_BLOCKS_ACROSS = 13  # that the grid can touch

# Sprites are told apart by the numbers of their 8x8 patterns, which both games share.
_PATTERNS = {
    Layer.LIFT: "5b 75 f0-f3",
    Layer.STOMPABLE: "69-73 7c-7d 88-8c a0-bd d1-d5 dc-df e2-e3 e7-ea f4-f5",
    Layer.HARMFUL: "51-53 64-65 80-83 8e-8f 94-9d be-cc d0 d7 e5-e6 eb-ee",
}
_LAYER_OF = np.zeros(256, np.uint8)  # 0 for a sprite that doesn't matter
for _layer, _spans in _PATTERNS.items():
    for _span in _spans.split():
        _LAYER_OF[int(_span[:2], 16) : int(_span[-2:], 16) + 1] = _layer
_BALL = 0x64  # and the next pattern
_BALL_LEAD = 12  # pixels by which a fireball in RAM may be ahead of its picture
_BEHIND_BLOCKS = 0x20  # a sprite's attribute, as of a piranha plant in its pipe
_SPRITE_WEIGHT = 0.6  # about the share of a block's floor that half of a block has

# These tables have a row for each offset from Mario, from -_FAR on.
_FAR = 512
_OFFSETS = np.arange(-_FAR, _FAR)


def _within(lines: tuple[int, ...]) -> Floats:
    """Each line's share of each offset, with none for what lies outside the eye's cells."""
    inside = (lines[0] - CELL // 2 <= _OFFSETS) & (lines[-1] + CELL // 2 >= _OFFSETS)
    return shares(_OFFSETS, lines) * inside[:, None]


def _neighbours(table: Floats) -> tuple[Numbers, Floats]:
    """For each offset, the first of the two lines around it, and [2, offsets] their shares."""
    line = (table > 0).argmax(1).clip(max=table.shape[1] - 2)
    return line, np.take_along_axis(table, line[:, None] + [0, 1], 1).T.copy()


def _at(table: Floats, offsets: Numbers) -> Floats:
    return table.take(offsets + _FAR, 0, mode="clip")


_ACROSS, _DOWN = _within(ACROSS), _within(DOWN)
_RIGHTWARD, _DOWNWARD = shares(_OFFSETS, RIGHTWARD), shares(_OFFSETS, DOWNWARD)
# The part of each line's area that lies before an offset.
_LEFT_OF, _ABOVE = (np.cumsum(each, 0) / each.sum(0) for each in (_ACROSS, _DOWN))
(_COLUMN, _COLUMN_SHARES), (_ROW, _ROW_SHARES) = _neighbours(_ACROSS), _neighbours(_DOWN)
_CORNERS = np.array([[0, 1], [len(ACROSS), len(ACROSS) + 1]])[..., None]
_LAYER_SIZE = len(DOWN) * len(ACROSS)


class Scene(NamedTuple):
    """What moves, on each machine. Places are in pixels, from the level's top left corner."""

    x: Numbers  # of Mario's middle
    y: Numbers  # of his feet
    scroll: Numbers
    sprites: Bytes  # [machines, 64, 4]: y, layer, attributes, and x on the screen

    @classmethod
    def of(cls, memory: Bytes, layout: Layout) -> Self:
        """As the picture shows it, which RAM can't tell.

        A frame often ends while the game has cleared its list of sprites and not yet filled it.
        """
        ahead = memory[:, ram.SCROLL_PAGE] * np.int64(WIDTH) + memory[:, ram.SCROLL_IN_PAGE]
        scroll = ahead + (layout.scroll - ahead + WIDTH) % (2 * WIDTH) - WIDTH
        sprites = layout.sprites
        layers = _LAYER_OF.take(sprites[..., 1]) * (sprites[..., 0] < HEIGHT - 8)
        layers[_his_fireballs(memory, sprites, scroll)] = 0
        sprites[..., 1] = layers
        return cls(scroll + layout.x + 1, layout.y, scroll, sprites)


def _his_fireballs(memory: Bytes, sprites: Bytes, scroll: Numbers) -> tuple[Numbers, Numbers]:
    """Their machines and slots. They look like a fire bar's, and only their places tell."""
    machines, slots = (sprites[..., 1] | 1 == _BALL | 1).nonzero()
    y, _, _, x = sprites[machines, slots].T[..., None].astype(np.int64)
    states, xs, ys = (memory[:, each][machines] for each in ram.FIREBALLS)
    apart = np.maximum(abs((x + scroll[machines, None] - xs).astype(np.int8)), abs(y - ys))
    his = ((states != 0) & (apart <= _BALL_LEAD)).any(1)
    return machines[his], slots[his]


def sketch(
    memory: Bytes, now: Scene, before: Scene, lost_physics: np.ndarray
) -> dict[str, np.ndarray]:
    """The `sketch` and the `status`, from RAM of [machines, 2048] and the last two scenes."""
    swimming = memory[:, ram.SWIMMING] != 0
    grid = np.zeros((len(memory), *GRID), np.float32)
    first = (now.x + ACROSS[0] - CELL // 2) // SIDE
    solid = _IS_SOLID.take(_blocks(memory, first))
    _add_blocks(grid, now, solid, first)

    machines, layers, places, amounts = _sprites(now, now, solid, first)
    layers[swimming[machines] & (layers == Layer.STOMPABLE)] = Layer.HARMFUL
    _add(grid, layers, places, _SPRITE_WEIGHT * amounts)
    _add(grid, Layer.FLOOR, places, _SPRITE_WEIGHT * amounts * (layers == Layer.LIFT))
    _add(grid, Layer.MOTION, places, amounts)
    _, _, places, amounts = _sprites(before, now, solid, first)
    _add(grid, Layer.MOTION, places, -amounts)
    grid *= ONE

    status = (
        _at(_RIGHTWARD, now.x - before.x),
        _at(_DOWNWARD, now.y - before.y),
        memory[:, ram.FOOTING] == ram.ON_GROUND,
        memory[:, ram.IS_SMALL] == 0,
        memory[:, ram.POWER] == ram.POWERS.index("fire"),
        swimming,
        lost_physics,
    )
    return {
        "sketch": grid.clip(-127, 127, out=grid).astype(np.int8),
        "status": np.column_stack(status),
    }


def _blocks(memory: Bytes, first: Numbers) -> Bytes:
    """[machines, ROWS, _BLOCKS_ACROSS], from each machine's first column on."""
    pages = memory[:, ram.BLOCKS : ram.BLOCKS + 2 * ROWS * COLUMNS].reshape(-1, 2, ROWS, COLUMNS)
    page, column = np.divmod((first[:, None] + np.arange(_BLOCKS_ACROSS)) % (2 * COLUMNS), COLUMNS)
    return pages[np.arange(len(memory))[:, None], page, :, column].swapaxes(1, 2)


def _add_blocks(grid: Floats, now: Scene, solid: Floats, first: Numbers) -> None:
    """Only their parts that are on the screen."""
    edges = SIDE * (first[:, None] + np.arange(_BLOCKS_ACROSS + 1))
    edges = edges.clip(now.scroll[:, None], now.scroll[:, None] + WIDTH) - now.x[:, None]
    tops = TOP + SIDE * np.arange(ROWS + 1) - now.y[:, None]
    across, down = np.diff(_at(_LEFT_OF, edges), axis=1), np.diff(_at(_ABOVE, tops), axis=1)
    floor = solid.copy()
    floor[:, 1:] *= 1 - solid[:, :-1]
    grid[:, Layer.SOLID] = down.swapaxes(1, 2) @ solid @ across
    grid[:, Layer.FLOOR] = _at(_DOWN, tops[:, :-1]).swapaxes(1, 2) @ floor @ across


def _sprites(
    scene: Scene, now: Scene, solid: Floats, first: Numbers
) -> tuple[Numbers, Numbers, Numbers, Floats]:
    """The machine and the layer of each of a scene's sprites, and where it is from Mario now.

    That is [2, 2, sprites] places in the flattened grids' first layers, and the amount in each.
    """
    machines, slots = scene.sprites[..., 1].nonzero()
    y, layers, attributes, x = scene.sprites[machines, slots].T.astype(np.int64)
    x, y = x + 4 + scene.scroll[machines], y + np.where(layers == Layer.LIFT, 0, 4)
    row = ((y - TOP) // SIDE).clip(0, ROWS - 1)
    column = (x // SIDE - first[machines]).clip(0, _BLOCKS_ACROSS - 1)
    shown = 1 - solid[machines, row, column] * (attributes & _BEHIND_BLOCKS != 0)
    x = (x - now.x[machines] + _FAR).clip(0, 2 * _FAR - 1)
    y = (y - now.y[machines] + _FAR).clip(0, 2 * _FAR - 1)
    places = machines * len(Layer) * _LAYER_SIZE + _ROW[y] * len(ACROSS) + _COLUMN[x] + _CORNERS
    return machines, layers, places, shown * _ROW_SHARES[:, None, y] * _COLUMN_SHARES[:, x]


def _add(grid: Floats, layers: Numbers | int, places: Numbers, amounts: np.ndarray) -> None:
    np.add.at(grid.reshape(-1), (places + layers * _LAYER_SIZE).ravel(), amounts.ravel())
