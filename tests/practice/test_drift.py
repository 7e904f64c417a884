import pytest

from mario.envs.smb import ram
from mario.nes.console import Button
from mario.practice.drift import FREE_UP_TO, PIXEL_COST, Drift

SCROLL_PAUSE = 0x785  # the frames for which a bump holds the screen still


def walk(mario, drift, button, frames, bumping=False):
    paid = 0
    for _ in range(frames):
        mario.ram[SCROLL_PAUSE] = 16 * bumping
        mario.hold(button, 1)
        paid += drift.cost()[0]
    return paid


def test_drift_costs_only_near_the_edge_and_walking_back_earns_it_back(player):
    mario = player("1-2")
    mario.ram[ram.STAR_TIMER] = 30
    drift = Drift(mario.game)
    assert walk(mario, drift, Button.RIGHT, 80, bumping=True) == 0
    paid = walk(mario, drift, Button.RIGHT, 60, bumping=True)
    assert paid == pytest.approx(PIXEL_COST * (int(ram.x_on_screen(mario.ram)) - FREE_UP_TO))
    assert paid > 0.2
    assert walk(mario, drift, Button.LEFT, 90, bumping=True) == pytest.approx(-paid)


def test_it_is_free_where_the_screen_ends_and_a_new_episode_owes_nothing(player):
    mario = player("1-1")
    drift = Drift(mario.game)
    mario.ram[ram.SCROLL_LOCK] = 1
    assert walk(mario, drift, Button.RIGHT, 130) == 0
    assert ram.x_on_screen(mario.ram) > FREE_UP_TO + 20
    mario.env.reset()
    drift.begin(0)
    assert walk(mario, drift, Button.RIGHT, 1) == 0
