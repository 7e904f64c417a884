"""Stable-Baselines3 on the drop-in, and on the native batch."""

import warnings

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from mario import MarioError, dropin
from mario.dropin.sb3 import MarioVecEnv


@pytest.mark.parametrize("name", ["mario.dropin:SuperMarioBros-1-1-v3", "mario:Mario-v0"])
def test_both_environments_pass_its_checker(name):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(name), skip_render_check=False)


def test_the_drop_in_works_in_a_spawned_process():
    envs = SubprocVecEnv([lambda: dropin.make("SuperMarioBros-4-1-v0")], "spawn")
    envs.reset()
    _, _, _, (info,) = envs.step(np.array([0]))
    (state,) = envs.env_method("clone_state")
    envs.close()
    assert info["world"] == dropin.SuperMarioBrosEnv().restore_state(state)[1]["world"] == 4


def test_the_batch_gives_what_its_own_vec_env_does_of_single_environments():
    arguments = {"skip": 4, "view": "small", "protocol": "delayed", "stall_frames": 60}
    ours = MarioVecEnv(gymnasium.make_vec("mario:Mario-v0", 2, **arguments))
    theirs = DummyVecEnv([lambda: gymnasium.make("mario:Mario-v0", **arguments)] * 2)
    ours.seed(7), theirs.seed(7)
    assert np.array_equal(ours.reset(), theirs.reset())
    ends = set()
    for _ in range(60):
        (*arrays, infos), (*expected, their_infos) = (
            e.step(np.array([0, 3])) for e in (ours, theirs)
        )
        np.testing.assert_equal(arrays, expected)
        np.testing.assert_equal([{"TimeLimit.truncated": False} | i for i in infos], their_infos)
        assert ours.reset_infos == theirs.reset_infos
        ends |= {(info["end"], info["TimeLimit.truncated"]) for info in infos if "end" in info}
    assert ends == {("stall", True), ("death", False)}


def test_what_is_no_such_batch_is_refused():
    with pytest.raises(MarioError, match="same-step autoreset"):
        MarioVecEnv(gymnasium.make("mario:Mario-v0"))
