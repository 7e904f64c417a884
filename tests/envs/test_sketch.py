"""Sketches from RAM, held to levels whose every block is known."""

from contextlib import closing

import numpy as np
import pytest

from mario.base.sketches import ACROSS, DOWN, ONE, RIGHTWARD, Layer
from mario.envs.smb.sketch import Scene, sketch
from mario.envs.smb.vector import MarioVectorEnv
from mario.levels.level import ROWS, Area, Block, Kind, Level, Thing

WAIT, RUN = 0, 3


def level(things=(), area=Area.OVERWORLD, pit=slice(0), **placed):
    blocks = np.zeros((ROWS, 64), np.uint8)
    blocks[11:] = Block.GROUND
    blocks[:, pit] = Block.EMPTY
    for name, place in placed.items():
        blocks[place] = Block[name]
    return Level(blocks, tuple(things), area=area)


def after(level, actions):
    """The last step's grid and status, and where Mario is."""
    with closing(MarioVectorEnv(stage=level, skip=4, view="ram", autoreset=False)) as env:
        env.reset(seed=0)
        for action in actions:
            before = Scene.of(env.ram)
            env.step(np.array([action]))
        drawn = sketch(env.ram, before, np.array([False]))
        return drawn["sketch"][0] / ONE, drawn["status"][0], Scene.of(env.ram)


def centre(layer):
    return layer.sum(0) @ ACROSS / layer.sum(), layer.sum(1) @ DOWN / layer.sum()


def test_flat_ground_is_a_floor_at_his_feet_and_solid_below():
    grid, status, _ = after(level(), [WAIT] * 12)
    assert centre(grid[Layer.FLOOR])[1] == 0
    assert grid[Layer.SOLID, DOWN.index(12), 2:] == pytest.approx(1, abs=0.04)
    assert not grid[Layer.SOLID, : DOWN.index(-4)].any()
    assert not grid[Layer.STOMPABLE :].any()
    assert status[-5:].tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("steps", [8, 9, 10, 13])
def test_a_pit_is_placed_to_within_two_pixels_as_he_runs_at_it(steps):
    actions = [WAIT] * 12 + [RUN] * steps
    (whole, *_), (grid, status, scene) = (after(level(pit=p), actions) for p in (slice(0), 9))
    x, _ = centre((whole - grid)[Layer.FLOOR] * np.gradient(ACROSS))
    assert x == pytest.approx(9 * 16 + 8 - scene.x[0], abs=2)
    assert 4 < status[: len(RIGHTWARD)] @ RIGHTWARD < 13


def test_what_can_not_be_seen_or_stood_on_is_not_solid():
    plain = after(level(), [WAIT] * 12)[0]
    others = level(HIDDEN_COIN=(7, 6), COIN=(8, 7), BUSH=(10, 8), WALL=(9, 9))
    assert np.array_equal(after(others, [WAIT] * 12)[0], plain)
    assert not np.array_equal(after(level(BRICK=(7, 6)), [WAIT] * 12)[0], plain)


@pytest.mark.parametrize(
    ("kind", "area", "layer"),
    [
        (Kind.GOOMBA, Area.OVERWORLD, Layer.STOMPABLE),
        (Kind.GREEN_KOOPA, Area.OVERWORLD, Layer.STOMPABLE),
        (Kind.SPINY, Area.OVERWORLD, Layer.HARMFUL),
        (Kind.GREY_CHEEP, Area.WATER, Layer.HARMFUL),
        (Kind.HORIZONTAL_LIFT, Area.OVERWORLD, Layer.LIFT),
    ],
)
def test_each_kind_of_sprite_has_its_layer_and_shows_its_motion(kind, area, layer):
    grid, *_ = after(level([Thing(kind, 10, 9)], area), [WAIT] * 24)
    filled = [each for each in (Layer.STOMPABLE, Layer.HARMFUL, Layer.LIFT) if grid[each].any()]
    assert filled == [layer]
    assert grid[Layer.MOTION].sum(0) @ ACROSS < 0  # they all set out to the left
