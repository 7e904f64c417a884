import copy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from mario import MarioError, SaveState
from mario.nes.rom import load_rom

NOTHING, RIGHT, JUMP_RIGHT, JUMP = range(4)


def make(game="rules.toml", **arguments):
    env = gymnasium.make("mario:Nes-v0", rom="walker.nes", game=game, **arguments).unwrapped
    env.reset(seed=0)
    return env


def play(env, actions):
    """The sum of the rewards, and the rest of the last step, which may end the episode."""
    total = 0
    for action in actions:
        _, reward, terminated, truncated, info = env.step(action)
        total += reward
        if terminated or truncated:
            break
    return total, terminated, truncated, info


def test_a_rom_needs_no_game_file_and_can_be_read_without_side_effects(walker):
    env = make(None)
    assert play(env, [NOTHING] * 10) == (0, False, False, {})
    before = env.clone_state()
    assert env.read(0x10, 4) == env.read(0x810, 4) == bytes([0, 0, 0, 3])
    assert env.read(0xC000, 0x4000) == walker.read_bytes()[16:0x4010]
    assert len(env.read(0, 0x10000)) == 0x10000 and env.clone_state() == before
    pads = set()
    for action in range(env.action_space.n):
        env.step(action)
        pads.add(env.read(0x10))
    assert len(pads) == 38 and {b"\x10", b"\x20"} < pads  # Start and Select among them
    with pytest.raises(MarioError, match="number of bytes must be between 0 and 1,"):
        env.read(0xFFFF, 2)


@pytest.mark.parametrize("view", ["rgb", "small", "ram"])
def test_it_passes_gymnasiums_checker(game_file, view):
    check_env(make(view=view, protocol="sticky"), skip_render_check=True)


def test_an_episode_begins_after_the_opening_and_shows_the_game(game_file):
    picture, info = make().reset()
    assert info == {"x": 10, "air": 0, "lives": 3, "score": 0, "x_pos": 10}
    assert picture[121:129, 10:16].min() > 200 and not picture[121:129, 18:].any()


@pytest.mark.parametrize("skip", [1, 4, 7])
def test_every_frame_is_judged_whatever_the_skip(game_file, skip):
    total, terminated, _, info = play(make(skip=skip), [RIGHT] * 100)
    assert (total, terminated, info["end"]) == (96 - 10, True, "death")


def test_a_jump_over_the_pit_clears_and_the_episode_then_stands_still(game_file):
    env = make()
    total, terminated, _, info = play(env, [RIGHT] * 35 + [JUMP_RIGHT] + [RIGHT] * 100)
    assert (total, terminated, info["end"], info["score"]) == (190 + 10, True, "clear", 1)
    assert play(env, [RIGHT])[::3] == (0, info)


def test_new_ground_pays_for_progress_and_for_the_end(game_file):
    env = make(reward="new-ground")
    assert play(env, [RIGHT] * 100)[0] == pytest.approx(0.025 * 86 - 1)
    assert play(env, [RIGHT])[0] == 0


def test_a_stall_and_a_time_limit_truncate(game_file):
    for arguments, end, jumps in (
        ({"stall_frames": 30}, "stall", 2),
        ({"max_frames": 300}, "timeout", 12),
    ):
        _, terminated, truncated, info = play(make(**arguments), [JUMP] * 1000)
        assert (terminated, truncated, info["end"], info["score"]) == (False, True, end, jumps)


def test_a_batch_restarts_its_episodes_and_plays_as_single_ones_do(game_file):
    arguments = {"rom": "walker.nes", "game": game_file, "skip": 4, "protocol": "sticky"}
    batch = gymnasium.make_vec("mario:Nes-v0", 3, **arguments)
    single = gymnasium.make("mario:Nes-v0", **arguments)
    batch.reset(seed=5)
    single.reset(seed=6)
    done = False
    while not done:
        pictures, rewards, terminated, _, info = batch.step(np.array([JUMP, RIGHT, NOTHING]))
        picture, reward, done, _, last = single.step(RIGHT)
        assert (rewards[1], terminated.tolist()) == (reward, [False, done, False])
        assert np.array_equal(info["final_obs"][1] if done else pictures[1], picture)
    assert (info["final_info"]["x"][1], info["x"][1]) == (last["x"], 10)
    assert batch.read(0x11, index=2) == bytes([10])


def test_a_stored_state_and_a_copy_carry_on_exactly(game_file):
    env, actions = make(protocol="sticky", max_frames=90), [JUMP, RIGHT, NOTHING] * 40
    play(env, actions[:40])
    stored, twin = env.clone_state(include_rng=True).to_bytes(), copy.deepcopy(env)
    other = make(protocol="sticky", max_frames=90)
    other.restore_state(SaveState.from_bytes(stored))
    assert play(env, actions) == play(other, actions) == play(twin, actions)
    assert env.clone_state() == other.clone_state()


def test_a_state_of_version_3_opens_and_can_be_a_start(game_file, fixtures):
    path = fixtures / "save_state_3" / "walker.state"
    _, info = make().restore_state(SaveState.from_bytes(path.read_bytes()))
    assert (
        info
        == make(state=path).reset()[1]
        == {"x": 70, "air": 0, "lives": 3, "score": 1, "x_pos": 70}
    )


def test_a_game_file_of_version_1_opens(walker, fixtures):
    env = make(fixtures / "game_file_1" / "walker.toml", reward="shaped")
    assert play(env, [RIGHT] * 100)[::3] == (
        -1,
        {"x": 96, "lives": 2, "score": 0, "x_pos": 96, "end": "death"},
    )


def test_mario_v0_and_nes_v0_refuse_each_others_states():
    Path("smb.nes").write_bytes(load_rom().data)
    envs = [gymnasium.make("mario:Nes-v0", rom="smb.nes"), gymnasium.make("mario:Mario-v0")]
    for one, other in envs, envs[::-1]:
        one.reset()
        with pytest.raises(MarioError, match="can't share save states"):
            other.unwrapped.restore_state(one.unwrapped.clone_state())
