import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings
from wrappers import FrameStack, GreyResize, PreviousAction


class Counting(gymnasium.Env):
    """Shows the number of the step in every pixel."""

    observation_space = spaces.Box(0, 255, (4, 6, 3), np.uint8)
    action_space = spaces.Discrete(5)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.count = 1
        return np.full((4, 6, 3), 1, np.uint8), {}

    def step(self, action):
        self.count += 1
        return np.full((4, 6, 3), self.count, np.uint8), 0.0, self.count == self.length, False, {}


def counting(mode=AutoresetMode.SAME_STEP):
    return SyncVectorEnv([lambda: Counting(3), lambda: Counting(9)], autoreset_mode=mode)


def test_all_three_follow_an_episode_across_its_end():
    env = PreviousAction(FrameStack(GreyResize(counting(), 2, 3), 4))

    def frames(observation):
        assert (observation["pixels"] == observation["pixels"][..., :1, :1, :]).all()
        return observation["pixels"][..., 0, 0, :].tolist(), observation["previous_action"].tolist()

    first, _ = env.reset()
    second, *_ = env.step(np.array([1, 2]))
    third, *_, info = env.step(np.array([3, 4]))
    assert third in env.observation_space
    assert third["pixels"].shape == (2, 2, 3, 4)
    assert frames(first) == ([[1, 1, 1, 1], [1, 1, 1, 1]], [0, 0])
    assert frames(second) == ([[1, 1, 1, 2], [1, 1, 1, 2]], [1, 2])
    assert frames(third) == ([[1, 1, 1, 1], [1, 1, 2, 3]], [0, 4])
    assert frames(info["final_obs"][0]) == ([1, 1, 2, 3], 3)


def test_past_actions_are_newest_first_and_end_with_the_episode():
    env = PreviousAction(counting(), 3)
    env.reset()
    second, *_ = env.step(np.array([1, 2]))
    third, *_, info = env.step(np.array([3, 4]))
    assert third in env.observation_space
    assert second["previous_action"].tolist() == [[1, 0, 0], [2, 0, 0]]
    assert third["previous_action"].tolist() == [[0, 0, 0], [4, 2, 0]]
    assert info["final_obs"][0]["previous_action"].tolist() == [3, 1, 0]


def test_a_history_that_is_written_into_an_observation_carries_on():
    env = PreviousAction(FrameStack(GreyResize(counting(), 2, 3), 3), 3)
    observation, _ = env.reset()
    observation["pixels"][1], observation["previous_action"][1] = [7, 8, 9], [4, 3, 2]
    observation, *_ = env.step(np.array([0, 1]))
    assert observation["pixels"][1, 0, 0].tolist() == [8, 9, 2]
    assert observation["previous_action"][1].tolist() == [1, 4, 3]


@pytest.mark.parametrize("wrapper", [FrameStack, PreviousAction])
def test_next_step_autoreset_is_refused(wrapper):
    with pytest.raises(ValueError, match="SAME_STEP"):
        wrapper(counting(AutoresetMode.NEXT_STEP))


@pytest.mark.parametrize("target", ["1-1", "CartPole-v1", "ALE/Pong-v5"])
def test_a_reset_mask_restarts_only_those_it_names_and_the_others_play_on(target):
    if target.startswith("ALE"):
        pytest.importorskip("ale_py")
    settings = EnvSettings(past_actions=3)
    masked, whole = (find_task(target).make_env(settings, Emulation(), 2) for _ in range(2))
    for env in (masked, whole):
        env.reset(seed=0)
        for _ in range(8):
            before, *_ = env.step(np.array([1, 1]))
    after, _ = masked.reset(options={"reset_mask": np.array([True, False])})
    (later, *_), (unbroken, *_) = (env.step(np.array([1, 1])) for env in (masked, whole))
    for key in before:
        assert not np.array_equal(after[key][0], before[key][0])
        assert np.array_equal(after[key][1], before[key][1])
        assert np.array_equal(later[key][1], unbroken[key][1])


@pytest.mark.parametrize("target", ["1-1", "CartPole-v1", "ALE/Pong-v5"])
def test_a_wrapped_batch_has_the_autoreset_mode_that_torchrl_reads(target):
    if target.startswith("ALE"):
        pytest.importorskip("ale_py")
    env = find_task(target).make_env(EnvSettings(), Emulation(), 1)
    assert env.autoreset_mode == AutoresetMode.SAME_STEP
