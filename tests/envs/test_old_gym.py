"""The drop-in under the old gym. To try another release, put it first on PYTHONPATH."""

import copy
import subprocess
import sys

import numpy as np
import pytest

from mario import MarioError

gym = pytest.importorskip("gym")
old_gym = pytest.importorskip("mario.dropin.old_gym")

RELEASE = int(gym.__version__.split(".")[1])
RUN = 3
STAGE = "SuperMarioBros-1-1-v0"


def simple(env):
    return old_gym.JoypadSpace(env, old_gym.SIMPLE_MOVEMENT)


def test_a_step_gives_four_values():
    env = simple(old_gym.make(STAGE, max_episode_steps=2))
    assert isinstance(env.action_space, gym.spaces.Discrete) and env.spec.id == STAGE
    assert np.array_equal(env.reset(), env.render(mode="rgb_array"))
    assert [env.step(RUN)[2] for _ in range(2)] == [False, True]


def test_the_class_gives_four_values_and_calls_a_subclasss_hooks():
    class Mine(old_gym.SuperMarioBrosEnv):
        def _get_reward(self):
            return self._life

    env = Mine(target=(1, 1))
    assert isinstance(env, gym.Env) and env.reset().shape == (240, 256, 3)
    _, reward, done, info = env.step(0)
    assert (reward, done, info["x_pos"]) == (2, False, 40)


def test_seed_seeds_np_random_which_has_randint():
    env = simple(old_gym.make(STAGE))
    assert env.seed(1) == [1]
    assert env.unwrapped.np_random.randint(1 << 30) == np.random.RandomState(1).randint(1 << 30)


def test_a_seed_draws_the_stage_that_release_7_draws():
    env, theirs = old_gym.make("SuperMarioBrosRandomStages-v0"), np.random.RandomState(5)
    env.seed(5)
    for _ in range(3):
        env.reset()
        assert (env._world, env._stage) == (theirs.randint(1, 9), theirs.randint(1, 5))


def test_gyms_own_make_finds_the_ids():
    script = f"""import gym, mario.dropin.old_gym
env = gym.make("{STAGE}")
env.reset()
print(len(env.step(0)), type(env.unwrapped).__module__)"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["4", "mario.dropin.old_gym"]


def test_new_step_api_gives_five_values_as_pytorchs_tutorial_asks():
    if RELEASE < 25:
        with pytest.raises(MarioError, match="too old"):
            old_gym.make(STAGE, new_step_api=True)
        return
    env = simple(old_gym.make(STAGE, new_step_api=True, max_episode_steps=2))
    env.reset()
    assert [env.step(action=0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


@pytest.mark.skipif(RELEASE < 26, reason="it came in gym 0.26")
def test_apply_api_compatibility_gives_five_values_and_leaves_the_ram_in_reach():
    env = old_gym.make(STAGE, apply_api_compatibility=True, render_mode="rgb_array")
    env = gym.wrappers.GrayScaleObservation(simple(env))
    assert (env.reset(seed=0)[0].shape, len(env.step(RUN))) == ((240, 256), 5)
    assert env.render().shape == (240, 256, 3)
    inside = copy.deepcopy(env).unwrapped
    assert inside.ram[0x75A] == inside.env.ram[0x75A] == inside._life == 2
    assert inside.np_random.random() == np.random.default_rng(0).random()
