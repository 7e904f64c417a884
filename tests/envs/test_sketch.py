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


def played(level, actions, count=1, **options):
    """Each step's grids and statuses, and where Mario is."""
    env = MarioVectorEnv(count, stage=level, skip=4, view="wide", autoreset=False, **options)
    with closing(env):
        env.reset(seed=0)
        now = Scene.of(env.ram, env.game.console.layout())
        for action in actions:
            env.step(np.full(count, action))
            before, now = now, Scene.of(env.ram, env.game.console.layout())
            drawn = sketch(env.ram, now, before, np.zeros(count, bool))
            yield drawn["sketch"] / ONE, drawn["status"], now


def after(level, actions):
    *_, (grids, statuses, scene) = played(level, actions)
    return grids[0], statuses[0], scene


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


def test_a_sprite_is_in_every_sketch_wherever_in_the_games_work_a_frame_ends():
    steps = played(level([Thing(Kind.FALLING_LIFT, 6, 8)]), [WAIT] * 300, 16, protocol="varied")
    amounts = np.array([grids[:, Layer.LIFT].sum((1, 2)) for grids, *_ in steps][12:])
    assert amounts.min() > 0.9 * amounts.max() > 0


def test_the_floor_stays_at_his_feet_as_the_screen_scrolls_past_both_nametables():
    for grids, _, scene in [*played(level(pit=48), [RUN] * 62)][12:]:
        assert centre(grids[0, Layer.FLOOR])[1] == pytest.approx(0, abs=2)
        assert 0 < scene.x[0] - scene.scroll[0] < 128
    assert scene.scroll[0] > 512


def test_his_own_fireballs_are_not_harmful_and_a_fire_bars_are():
    def harm(*things):
        steps = played(level(things), [WAIT] * 12 + [RUN, WAIT, WAIT, WAIT] * 6, power="fire")  # B
        return [grids[0, Layer.HARMFUL].any() for grids, *_ in steps][12:]

    assert not any(harm())
    assert all(harm(Thing(Kind.FIREBAR, 9, 7)))
