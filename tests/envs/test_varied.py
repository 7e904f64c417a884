"""The varied and hard protocols, and the view that follows Mario through them."""

import numpy as np
import pytest

from mario.envs.smb import luck, ram
from mario.envs.smb.game import End
from mario.envs.smb.vector import MarioVectorEnv
from mario.nes.console import Button

X_AS_DRAWN = 0x3AD


def on_the_generators_cycle(memory):
    return (luck.generator_states() == memory[ram.RANDOM : ram.RANDOM + luck.BYTES]).all(1).any()


@pytest.mark.parametrize("protocol", ["fixed", "varied"])
def test_the_games_generator_is_on_the_cycle_that_states_are_drawn_from(player, protocol):
    mario, found = player("4-1", protocol=protocol), []
    for _ in range(40):
        mario.hold(Button.NONE)
        found.append(on_the_generators_cycle(mario.ram))
    assert np.mean(found) > 0.5  # the other frames end in the middle of its turn


def test_luck_power_and_delay_are_drawn_and_follow_the_seed():
    env = MarioVectorEnv(60, stage="1-2", protocol="varied", view="small")
    _, info = env.reset(seed=0)
    memory = env.game.ram.copy()
    assert np.bincount(memory[:, ram.POWER]).min() > 10
    assert np.array_equal(memory[:, ram.IS_SMALL], memory[:, ram.POWER] == 0)
    assert len({bytes(each) for each in memory[:, ram.RANDOM : ram.RANDOM + 7]}) == 60
    assert len(set(memory[:, ram.FRAME_COUNTER])) > 40
    assert set(info["time"]) == set(range(394, 401))  # 120 frames are six ticks of its clock
    assert (set(info["x_pos"]), set(info["stage"]), set(memory[:, ram.LIVES])) == ({40}, {2}, {2})
    env.reset(seed=0)
    assert np.array_equal(env.game.ram, memory)


@pytest.mark.parametrize(("stage", "power"), [("1-1", "fire"), ("2-2", "big"), ("game", None)])
def test_hard_is_the_same_on_both_emulators(stage, power):
    arguments = {"stage": stage, "power": power, "skip": 4, "view": "tracked", "protocol": "hard"}
    ours, theirs = MarioVectorEnv(**arguments), MarioVectorEnv(emulator="nes-py", **arguments)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    for actions in np.random.default_rng(0).integers(1, 5, (20, 1)):
        (pictures, rewards, *_), (expected, their_rewards, *_) = (
            ours.step(actions),
            theirs.step(actions),
        )
        assert np.array_equal(pictures, expected)
        assert rewards == their_rewards


def test_a_varied_game_gives_each_life_its_delay_and_a_warp_ends_it(player):
    mario, clocks = player("game", protocol="varied"), []
    while not mario.end:
        mario.hold(Button.RIGHT, 2000, until=lambda: mario.game.lives_lost[0] > len(clocks))
        clocks.append(int(ram.clock(mario.ram)))
    assert (mario.end, len(clocks), mario.info["lives_lost"]) == (End.DEATH, 3, 3)
    assert min(clocks[:2]) < 400

    mario = player("game", protocol="varied")
    mario.game.start_from(player("1-2").game.console.save(0))
    mario.env.reset()
    mario.float_to(2980, 60)
    mario.hold(Button.DOWN, 100)
    assert (ram.level(mario.ram), mario.end) == ((2, 1), End.DEATH)


@pytest.mark.parametrize("stage", ["1-1", "3-1", "2-2", "1-4"])  # day, night, water, castle
@pytest.mark.parametrize(
    ("power", "timer", "slack"),
    [
        *((power, None, 12) for power in ram.POWERS),
        ("small", (ram.INJURY_TIMER, 8), 14),
        ("fire", (ram.STAR_TIMER, 30), 40),  # he has his own colours for 2 frames in 8
    ],
)
def test_the_tracked_view_stays_on_marios_feet(stage, power, timer, slack):
    env = MarioVectorEnv(stage=stage, power=power, skip=4, view="tracked", autoreset=False)
    env.reset()
    memory = env.game.ram[0]
    for action in np.random.default_rng(1).choice([3, 3, 4, 4, 0], (24, 1)):
        if timer:
            memory[timer[0]] = timer[1]
        env.step(action)
        if env.game.ends:
            break
        feet = np.array([int(memory[X_AS_DRAWN]) + 8, int(memory[ram.Y_IN_SCREEN]) + 32])
        assert abs(feet - env.game.console.tracked(0)).max() <= slack
    assert ram.x_position(memory) > 80


def test_black_shows_against_a_blue_sky_and_not_against_a_black_one():
    day, night = (
        MarioVectorEnv(stage=stage, view="tracked").reset()[0][0] for stage in ("5-3", "3-3")
    )
    door = np.s_[19:23, 6:7]  # of the same castle, just behind him
    assert day[12:20, -4:].max() == night[12:20, -4:].max() == 0
    assert night[door].mean() + 40 < day[door].mean()


def test_both_emulators_leave_the_tracked_view_where_mario_fell():
    places = []
    for emulator in ("native", "nes-py"):
        env = MarioVectorEnv(stage="1-3", view="tracked", emulator=emulator, autoreset=False)
        env.reset()
        while not env.game.ends:
            env.step([3])
        env.game.idle(0, 20)
        places.append(env.game.console.tracked(0))
    assert places[0] == places[1]
    assert places[0][1] > 220
