"""What a lost life in Atari does to PPO's returns."""

import numpy as np
import pytest

from mario.algorithms.experience import Experience
from mario.algorithms.rollout import EnvCollector
from mario.algorithms.settings import PPOSettings
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings

pytest.importorskip("ale_py")


@pytest.mark.parametrize("arguments", [{}, {"mode": 0}])
def test_a_lost_life_ends_the_return_and_not_the_game(arguments, generator):
    env = find_task("ALE/Breakout-v5").make_env(EnvSettings(arguments=arguments), Emulation(), 1)
    policy = Policy(env.single_observation_space, env.single_action_space, NetworkSettings())
    rollout = EnvCollector(env, policy, 0, generator).collect(400)
    game_over = rollout.ends.nonzero()[0, 0]
    lost = rollout.lives_lost[:game_over].nonzero()[:, 0]
    assert len(lost) == 4  # of five, and the last ends the game

    for terminal in (True, False):
        targets = Experience.of(rollout, PPOSettings(terminal_lives=terminal)).targets
        assert np.allclose(targets[lost], rollout.rewards[lost], atol=1e-6) == terminal
