"""The drop-in, against whichever release of gym-super-mario-bros is installed."""

import pickle
import runpy
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from mario import MarioError, dropin
from mario.dropin import SIMPLE_MOVEMENT, JoypadSpace
from mario.envs.smb import ram

RUN = 3
FLAG_TASK, PAUSED = 0x746, 0x776  # in RAM
STAGE = "SuperMarioBros-1-1-v0"


@pytest.fixture(scope="module")
def real():
    path = Path(__file__).parents[2] / "benchmarks" / "real_package.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


def simple(name=STAGE, **arguments):
    return JoypadSpace(dropin.make(name, **arguments), SIMPLE_MOVEMENT)


@pytest.mark.parametrize("name", ["SuperMarioBros-1-2-v0", "SuperMarioBros2-v0"])
def test_random_play_is_the_real_packages_step_for_step(real, name):
    counts, rows = real.compare(name, 300)
    assert counts["best x"] > 100
    assert counts["end differs"] == counts["info differs"] == 0
    assert counts["reward differs"] == 0 or real.MAJOR > 8  # which has another reward
    assert counts["first observation differs"] == 0
    assert rows <= {0, 31, 32, 33}  # the two known differences, in docs/drop-in.md


# Each puts Mario, in both, where random play seldom gets.
@pytest.mark.parametrize(
    ("name", "poke", "key", "value"),
    [
        ("SuperMarioBros-v0", {ram.LIVES: 0, ram.Y_SCREEN: 2}, "life", 255),
        ("SuperMarioBros-v0", {ram.PLAYER_STATE: ram.ON_FLAGPOLE + 1, FLAG_TASK: 5}, "stage", 2),
        ("SuperMarioBros-v0", {ram.Y_SCREEN: 2}, "life", 1),
        (STAGE, {ram.ACTOR_KIND + 4: 0x31, ram.FOOTING: 3, PAUSED: 1}, "flag_get", True),
        ("SuperMarioBros-1-4-v0", {ram.MODE: ram.AXE_TAKEN}, "flag_get", True),
        (STAGE, {ram.POWER: 2, ram.COINS_SHOWN: 4, ram.SCORE + 1: 7}, "status", "fireball"),
    ],
)
def test_rare_events_are_the_real_packages_too(real, name, poke, key, value):
    pair = real.make_pair(name)
    for env in pair:
        env.reset()
        env.unwrapped.ram[list(poke)] = list(poke.values())
    for _ in range(5):
        _, reward, *ends, info = pair[0].step(0)
        assert ends[1:] != [True] and "TimeLimit.truncated" not in info  # theirs would never return
        _, their_reward, *their_ends, their_info = pair[1].step(0)
        assert (ends, info) == (their_ends, {key: their_info[key] for key in info})
        assert reward == their_reward or real.MAJOR > 8
        if any(ends):
            break
    assert info[key] == value


def test_the_action_lists_their_meanings_and_their_keys_are_the_real_packages(real):
    from gym_super_mario_bros import actions

    for name in ("RIGHT_ONLY", "SIMPLE_MOVEMENT", "COMPLEX_MOVEMENT"):
        assert getattr(dropin, name) == getattr(actions, name)
    ours, theirs = real.make_pair(STAGE)
    for method in ("buttons", "get_action_meanings", "get_keys_to_action"):
        assert getattr(ours, method)() == getattr(theirs, method)()


def test_any_buttons_can_be_named():
    env = JoypadSpace(dropin.make(STAGE), [["left", "right", "B", "B"], ("down", "A")])
    env.reset()
    for action, pad in (0, 0b0100_0011), (1, 0b1000_0100):  # in the order that the game reads
        env.step(np.int64(action))
        env.step(np.array(action))
        assert env.unwrapped.ram[0x6FC] == pad


def test_random_stages_follow_the_list_the_seed_and_the_options():
    env = dropin.make("SuperMarioBrosRandomStages-v0", stages=["1-4", "2-4", "3-4"])

    def draws(**first):
        infos = [env.reset(**first)[1], *(env.reset()[1] for _ in range(15))]
        return [f"{info['world']}-{info['stage']}" for info in infos]

    assert draws(seed=1) == draws(seed=1) != draws(seed=2)
    assert set(draws(seed=1)) == {"1-4", "2-4", "3-4"}
    assert draws(options={"stages": ["8-2"]}).count("8-2") == 1
    assert len(set(draws(options={"stages": []}) + draws(seed=0, options={"stages": None}))) > 3


def test_a_restyled_rom_plays_if_the_package_has_it(real):
    if real.MAJOR > 8:
        with pytest.raises(MarioError, match="no rectangle ROM"):
            dropin.make("SuperMarioBros-1-1-v3")
    else:
        assert not np.array_equal(simple("SuperMarioBros-1-1-v3").reset()[0], simple().reset()[0])


@pytest.mark.parametrize("name", [STAGE, "SuperMarioBrosRandomStages-v0"])
def test_it_passes_gymnasiums_checks_and_pickles(name):
    with warnings.catch_warnings(action="error"):
        check_env(dropin.make(name).unwrapped)
    env = simple(name)
    assert env.spec.make().action_space.n == 7
    env.reset(seed=3)
    for _ in range(30):
        env.step(RUN)
    twin = pickle.loads(pickle.dumps(env))
    for act in (lambda each: each.step(RUN), lambda each: each.reset()):
        (picture, *rest), (expected, *expected_rest) = act(twin), act(env)
        assert (np.array_equal(picture, expected), rest) == (True, expected_rest)


def test_it_works_in_spawned_processes():
    maker = lambda: JoypadSpace(dropin.make(STAGE), SIMPLE_MOVEMENT)  # noqa: E731
    envs = gymnasium.vector.AsyncVectorEnv([maker] * 2, context="spawn")
    envs.reset()
    for _ in range(30):
        *_, info = envs.step(np.array([0, RUN]))
    envs.close()
    assert 40 == info["x_pos"][0] < info["x_pos"][1]


@pytest.mark.parametrize(
    "order", ["mario.dropin, gym_super_mario_bros", "gym_super_mario_bros, mario.dropin"]
)
def test_the_real_package_keeps_its_ids_whichever_is_imported_first(order):
    script = f"""import {order}
print(gym_super_mario_bros._registration.gym.spec('{STAGE}').entry_point)
print(type(mario.dropin.make('{STAGE}').unwrapped).__module__)"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert said == ["gym_super_mario_bros:SuperMarioBrosEnv", "mario.dropin.env"]


READINGS = (
    "_level _world _stage _area _score _time _coins _life _x_position _y_pixel "
    "_y_viewport _y_position _player_status _player_state _is_dying _is_dead _is_game_over "
    "_is_busy _is_world_over _is_stage_over _flag_get _time_last is_single_stage_env done"
)


def test_the_members_that_scripts_read_are_the_real_packages(real):
    pair = real.make_pair("SuperMarioBros-4-2-v0")
    for env in pair:
        env.reset()
    ours, theirs = (env.unwrapped for env in pair)
    while not theirs.done:
        for env in pair:
            env.step(RUN)
        for name in READINGS.split():
            assert getattr(ours, name) == getattr(theirs, name), name
    assert ours.controllers[0][0] == theirs.controllers[0][0] == 0b1000_0010


def test_a_subclass_decides_the_reward_its_range_the_end_and_the_info():
    class Mine(dropin.SuperMarioBrosEnv):
        reward_range = (-100, 100)

        def _did_reset(self):
            super()._did_reset()
            self.frames = 0

        def _get_reward(self):
            self.frames += 1
            return 40 * self.frames + self._death_penalty

        def _get_done(self):
            return self.frames == 3

        def _get_info(self):
            return super()._get_info() | {"from_left": self._left_x_position}

    env = Mine(target=(1, 1))
    assert env.reset()[1]["from_left"] == 40
    steps = [env.step(0) for _ in range(3)]
    assert [step[1:3] for step in steps] == [(40, False), (80, False), (100, True)]
    assert env.done and steps[-1][4]["from_left"] == 40


def test_a_subclass_may_change_one_term_or_use_the_hooks_of_nes_py_9():
    class Mine(dropin.SuperMarioBrosEnv):
        _time_penalty = -7

        def _get_terminated(self):
            return self._life == 0

        def _get_truncated(self):
            return self._life == 1

    env = Mine(target=(1, 1))
    for lives, ends in (2, (False, False)), (1, (False, True)), (0, (True, False)):
        env.reset()
        env.ram[ram.LIVES] = lives
        assert env.step(0)[1:4] == (-7, *ends)


def test_an_override_that_would_never_be_called_is_refused():
    with pytest.raises(MarioError, match="Mine overrides _skip_start_screen"):
        type("Mine", (dropin.SuperMarioBrosEnv,), {"_skip_start_screen": lambda self: None})


def test_backup_moves_the_start_and_a_dumped_state_loads():
    env = dropin.SuperMarioBrosEnv(target=(1, 1))
    env.reset()
    start = env.dump_state()
    for _ in range(30):
        env._frame_advance(0b1000_0000)
    env._backup()
    there = env._x_position
    while not env.done:
        env.step(0b1000_0000)
    env.load_state(start)
    assert (env._x_position, env.done) == (40, False)
    env._restore()
    assert env._x_position == there > 40
    assert env.reset()[1]["x_pos"] == pickle.loads(pickle.dumps(env)).reset()[1]["x_pos"] == there


def test_a_game_that_locks_up_is_truncated():
    env = simple()
    env.reset()
    env.unwrapped.ram[[ram.PLAYER_STATE, PAUSED]] = ram.LEAVING_FLAGPOLE, 1
    assert env.step(0)[2:4] == (False, True)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: dropin.make("SuperMarioBros-9-1-v0"), "The nearest is SuperMarioBros-"),
        (lambda: dropin.make(STAGE, colour=1), "colour"),
        (lambda: dropin.make(STAGE, apply_api_compatibility=True), "old_gym"),
        (lambda: dropin.make(STAGE, new_step_api=True), "old_gym"),
        (lambda: dropin.make("SuperMarioBrosRandomStages-v0", stages="1-1"), "a list of names"),
        (lambda: JoypadSpace(dropin.make(STAGE), [["jump"]]), "Unknown button 'jump'"),
        (lambda: JoypadSpace(dropin.make(STAGE), ["right"]), "a list of lists"),
        (lambda: simple().step(7), "from 0 to 6"),
        (lambda: simple().step(-1), "from 0 to 6"),
        (lambda: dropin.SuperMarioBrosEnv().step(0), "Call reset"),
    ],
)
def test_a_mistake_is_named(attempt, message):
    with pytest.raises(MarioError, match=message):
        attempt()
