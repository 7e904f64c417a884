import pytest

from mario.envs.smb import ram
from mario.envs.smb.game import End
from mario.nes.console import Button
from mario.practice.game_stakes import FREE_UP_TO, PIXEL_COST, GameStakes

SCROLL_PAUSE = 0x785  # the frames for which a bump holds the screen still


def walk(mario, stakes, button, frames, bumping=False):
    paid = 0
    for _ in range(frames):
        mario.ram[SCROLL_PAUSE] = 16 * bumping
        mario.hold(button, 1)
        paid -= stakes.rewards()[0]
    return paid


def test_drift_costs_only_near_the_edge_and_walking_back_earns_it_back(player):
    mario = player("1-2")
    mario.ram[ram.STAR_TIMER] = 30
    stakes = GameStakes(mario.game)
    assert walk(mario, stakes, Button.RIGHT, 80, bumping=True) == 0
    paid = walk(mario, stakes, Button.RIGHT, 60, bumping=True)
    assert paid == pytest.approx(PIXEL_COST * (int(ram.x_on_screen(mario.ram)) - FREE_UP_TO))
    assert paid > 0.2
    assert walk(mario, stakes, Button.LEFT, 90, bumping=True) == pytest.approx(-paid)


def test_it_is_free_where_the_screen_ends_and_a_new_episode_owes_nothing(player):
    mario = player("1-1")
    stakes = GameStakes(mario.game)
    mario.ram[ram.SCROLL_LOCK] = 1
    assert walk(mario, stakes, Button.RIGHT, 130) == 0
    assert ram.x_on_screen(mario.ram) > FREE_UP_TO + 20
    mario.env.reset()
    stakes.begin(0)
    assert walk(mario, stakes, Button.RIGHT, 1) == 0


@pytest.mark.parametrize("purse", [0, 99])
def test_a_coin_pays_also_when_it_is_the_hundredth(player, purse):
    mario = player("1-1")
    mario.ram[ram.COINS] = purse
    mario.float_to(256, 176)
    stakes = GameStakes(mario.game, coin_reward=0.04)
    paid = walk(mario, stakes, Button.NONE, 5) + walk(mario, stakes, Button.A, 20)
    assert mario.ram[ram.COINS] == (purse + 1) % 100
    assert paid == pytest.approx(-0.04)


@pytest.mark.parametrize(("screen_stops_at", "locks"), [(3060, False), (3050, True)])
def test_it_knows_the_poles_at_which_a_game_locks_up(player, screen_stops_at, locks):
    def at_the_pole(target):
        mario = player(target)
        mario.float_to(screen_stops_at, 60)
        while not mario.flags:
            mario.ram[[SCROLL_PAUSE, ram.Y_IN_SCREEN]] = 16, 60
            mario.hold(Button.RIGHT)
        return mario

    assert (at_the_pole("game").end is End.STALL) == locks
    assert GameStakes(at_the_pole("1-1").game).locked_up()[0] == locks
