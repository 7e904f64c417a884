import numpy as np
import pytest

from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.game import End
from mario.envs.smb.scripts import LONGEST_WAIT
from mario.envs.smb.targets import STAGES
from mario.envs.task import Emulation, EnvSettings, Replay
from mario.nes.console import Button

RIGHT, JUMP, RUN = Button.RIGHT, Button.A, Button.RIGHT | Button.B
Y, X_SPEED, FOOTING, INVULNERABLE, STAR = 0xCE, 0x57, 0x1D, 0x79E, 0x79F
CLIMBING = 3
STALL = EnvSettings().stall_frames


def test_every_stage_starts_in_its_own_level_with_mario_in_control(player):
    areas = set()
    for stage in STAGES:
        mario = player(stage)
        assert "{}-{}".format(*ram.level(mario.ram)) == stage
        assert ram.clock(mario.ram) in (300, 400)
        mario.hold(RIGHT, 20)
        assert 40 < mario.x < 70
        areas.add(ram.area(mario.ram))
    assert len(areas) == 32


def test_one_machines_x_is_what_a_batch_gives_for_it():
    memories = np.random.default_rng(0).integers(256, size=(2000, 2048), dtype=np.uint8)
    assert list(map(ram.x_of, memories)) == ram.x_position(memories).tolist()


@pytest.mark.parametrize("frames_early", range(4))
@pytest.mark.parametrize(("stage", "x", "y"), [("1-1", 3145, 100), ("1-4", 2235, 90)])
def test_the_flag_or_the_axe_counts_on_any_of_the_skipped_frames(player, stage, x, y, frames_early):
    mario = player(stage)
    mario.float_to(x, y)
    mario.ram[X_SPEED] = 20
    state, frames = mario.game.console.save(0), 0
    while not mario.end:
        mario.hold(RUN)
        frames += 1
    assert (mario.end, mario.flags, bool(mario.terminated)) == (End.CLEAR, 1, True)
    last_state = bytes(mario.game.console.save(0))

    mario.env.reset()
    mario.game.console.load(0, state)
    mario.game.play(np.full((1, frames - 1 - frames_early), RUN, np.uint8))
    assert not mario.end
    mario.game.play(np.full((1, 4), RUN, np.uint8))
    assert mario.end is End.CLEAR
    assert bytes(mario.game.console.save(0)) == last_state


def climb_the_vine(mario):
    """Of 2-1. Returns the area that he leaves."""
    mario.float_to(1310, 110)
    mario.hold(Button.NONE, 20)
    mario.hold(JUMP, 3)
    mario.ram[[ram.X_IN_PAGE, Y, INVULNERABLE]] = 1328 % 256, 85, 50
    mario.hold(JUMP, 20)  # the brick overhead holds the vine
    mario.hold(Button.NONE, 200)
    mario.ram[[ram.X_IN_PAGE, Y]] = 1326 % 256, 40
    mario.hold(RIGHT, 30, until=lambda: mario.ram[FOOTING] == CLIMBING)
    assert mario.ram[FOOTING] == CLIMBING
    ground = ram.area(mario.ram)
    mario.hold(Button.UP, 400, until=lambda: ram.area(mario.ram) != ground)
    assert ram.area(mario.ram) != ground
    return ground


def test_climbing_a_vine_is_no_clear(player):
    climb_the_vine(mario := player("2-1"))
    assert not mario.end
    assert not mario.flags


def test_a_warp_zone_ends_the_stage_without_a_clear(player):
    mario = player("1-2")
    mario.float_to(2980, 60)
    mario.hold(Button.DOWN, 100)
    assert ram.level(mario.ram) == (2, 1)
    assert (mario.end, mario.flags) == (End.DEATH, 0)


def test_pushing_against_a_pipe_is_a_stall_which_truncates(player):
    mario = player("1-1", stall_frames=STALL)
    mario.float_to(400, 100)
    mario.ram[STAR] = 255  # against passing enemies
    mario.hold(RIGHT, 2 * STALL)
    assert (mario.end, bool(mario.terminated), bool(mario.truncated)) == (End.STALL, False, True)
    assert mario.info["x_pos"] == 434


def test_a_pipe_ride_is_no_stall_and_pays_nothing(player):
    mario = player("1-1", stall_frames=STALL)
    mario.float_to(918, 100)
    mario.hold(Button.NONE, STALL - 50)
    paid, mario.ram[ram.X_IN_PAGE] = mario.reward, 920 % 256
    mario.hold(Button.DOWN, 10, until=lambda: mario.x < 100)
    assert mario.x < 100
    mario.hold(Button.NONE, 100)
    assert not mario.end
    assert mario.reward <= paid


def test_waiting_out_a_lifts_whole_round_trip_is_no_stall(player):
    mario = player("1-3", stall_frames=STALL)
    mario.float_to(1220, 40)
    lifts = []
    for _ in range(STALL - 1):
        mario.ram[INVULNERABLE] = 5
        mario.hold(Button.NONE)
        lifts.append(mario.ram[0x87 + list(mario.ram[0x16:0x1B]).index(0x28)])
    assert not mario.end
    moves = np.diff(lifts).view(np.int8)
    assert np.count_nonzero(np.diff(np.sign(moves[moves != 0]))) >= 2


@pytest.mark.parametrize(("reward", "per_pixel"), [("standard", 1), ("new-ground", 0.025)])
def test_a_mazes_loop_pays_only_once(player, reward, per_pixel):
    mario = player("4-4", reward=reward)
    xs = []
    for _ in range(2500):
        mario.float_on(y=60)
        xs.append(mario.x)
    assert np.count_nonzero(np.diff(xs) < -500) >= 3
    assert 0 < mario.reward <= max(xs) * per_pixel


def test_x_left_of_the_edge_is_0():
    memory = np.zeros((2, 2048), np.uint8)
    memory[:, ram.X_PAGE], memory[:, ram.X_IN_PAGE] = (255, 12), (255, 89)
    assert ram.x_position(memory).tolist() == [0, 3161]


def test_an_enemy_is_a_death_and_the_clock_a_timeout(player):
    mario = player("1-1")
    mario.hold(RIGHT, 500)
    assert (mario.end, bool(mario.terminated)) == (End.DEATH, True)
    mario = player("1-1")
    mario.hold(Button.NONE, 10_000)
    assert (mario.end, mario.info["time"]) == (End.TIMEOUT, 0)


def test_the_game_has_three_lives(player):
    mario, deaths = player("game"), 0
    while not mario.end:
        mario.hold(RIGHT)
        deaths += mario.game.deaths[0]
    assert (mario.end, deaths) == (End.DEATH, 3)


def test_the_game_goes_on_past_a_flag(player):
    mario = player("game")
    mario.float_to(3140, 100)
    mario.hold(RUN, 100, until=lambda: mario.flags)
    assert (mario.flags, mario.end, ram.level(mario.ram)) == (1, None, (1, 2))
    mario.hold(RIGHT, 20)
    assert 40 < mario.x < 70


@pytest.mark.parametrize(("world", "end", "level"), [(1, None, (2, 1)), (8, End.CLEAR, (8, 4))])
def test_the_game_goes_on_past_every_axe_but_the_last(player, world, end, level):
    castle, mario = player("1-4"), player("game")
    castle.float_to(2235, 90)
    mario.game.console.load(0, castle.game.console.save(0))
    mario.ram[ram.WORLD], mario.ram[X_SPEED] = world - 1, 20
    mario.hold(RUN, 100, until=lambda: mario.flags)
    assert (mario.flags, mario.end, ram.level(mario.ram)) == (1, end, level)


@pytest.fixture
def about_to_lock_up(player):
    """At the screen's right edge, Mario can't step off the pole's block to walk to the castle."""
    mario = player("game")
    mario.float_to(3050, 100)
    mario.ram[ram.SCROLL_LOCK] = 1
    mario.float_to(3140, 100)
    return mario


def test_a_scene_that_locks_the_game_up_is_a_stall(about_to_lock_up):
    mario = about_to_lock_up
    mario.hold(RUN, 100)
    assert (mario.flags, mario.end, bool(mario.truncated)) == (1, End.STALL, True)
    assert ram.level(mario.ram) == (1, 1)


def test_the_film_of_a_lock_up_holds_few_of_its_frames_in_memory(about_to_lock_up, monkeypatch):
    task, env = find_task("game"), about_to_lock_up.env
    monkeypatch.setattr(task, "emulators", lambda *_, **__: env)
    monkeypatch.setattr(env, "reset", lambda seed: None)
    replay = Replay(0, [ACTION_SETS["complex"].index(RUN)] * 100)
    frames = list(task.film(EnvSettings(), Emulation(), replay).frames)
    assert len(frames) > LONGEST_WAIT > 20 * len(set(map(id, frames)))


@pytest.mark.parametrize("wait", range(0, 40, 8))
def test_falling_out_of_a_coin_heaven_is_no_death(player, wait):
    mario = player("2-1")
    ground = climb_the_vine(mario)
    mario.hold(Button.NONE, wait)
    while ram.area(mario.ram) != ground and mario.ram[ram.Y_SCREEN] < 2 and mario.x < 1150:
        mario.float_on(100)
    mario.float_to(0, 100)
    mario.hold(RIGHT, 600, until=lambda: ram.area(mario.ram) == ground)
    assert (ram.area(mario.ram), mario.end) == (ground, None)
