import numpy as np
import pytest
import torch

from mario.algorithms import dqn
from mario.algorithms.replay import Replay
from mario.algorithms.settings import DQNSettings
from mario.models.device import place


def learner(policy, lamps, **changes):
    usual = {"warm_up_steps": 100, "minibatch": 64, "gamma": 0.5, "target_every": 256}
    settings = DQNSettings(**usual | changes)
    return dqn.DQN(policy, settings, lamps, Replay(lamps.single_observation_space, 1, 8, 2000), 0)


def iterate(algorithm, times):
    return [algorithm.update(algorithm.collect(128), 128 * each) for each in range(times)]


def test_the_online_network_chooses_the_next_action_and_the_target_network_values_it():
    online, target = torch.tensor([[1.0, 2], [4, 3]]), torch.tensor([[50.0, 10], [20, 60]])
    returns, discounts = torch.tensor([1.0, 2]), torch.tensor([0.5, 0])
    assert dqn.double_q_targets(returns, discounts, online, target).tolist() == [6, 2]


def test_a_duelling_networks_value_is_the_mean_of_its_q():
    assert dqn.duelling(torch.tensor([10.0]), torch.tensor([[1.0, 5]])).tolist() == [[8, 12]]


def test_importance_weights_undo_the_priorities_within_each_minibatch():
    weights = dqn.importance_weights(np.array([[1, 4, 16], [9, 9, 36]]), 0.5)
    assert weights.tolist() == [[1, 0.5, 0.25], [1, 1, 0.5]]


def test_epsilon_falls_in_a_line_and_then_stays():
    settings = DQNSettings(final_epsilon=0.2, epsilon_steps=100)
    assert [dqn.epsilon(settings, step) for step in (0, 50, 900)] == pytest.approx([1, 0.6, 0.2])


def test_it_learns_what_each_action_is_worth(policy, lamps):
    algorithm = learner(policy, lamps, gamma=0, reward_clip=0.5, learning_rate=5e-3)
    iterate(algorithm, 15)
    pixels = np.uint8([0, 255]).repeat(16).reshape(2, 4, 4, 1)
    q = dqn.action_values(policy, {"pixels": pixels, "previous_action": np.array([0, 0])})
    np.testing.assert_allclose(q.detach(), [[0.5, 0], [0, 0.5]], atol=0.05)


def test_learning_waits_for_the_warm_up_and_the_target_network_for_its_turn(policy, lamps):
    algorithm = learner(policy, lamps, warm_up_steps=200, target_every=3 * 128)
    reports, same = [], []
    for step in range(0, 512, 128):
        reports.append(algorithm.update(algorithm.collect(128), step).statistics)
        same.append(torch.equal(algorithm.target.critic.weight, policy.critic.weight))
    assert ["value_loss" in each for each in reports] == [False, True, True, True]
    assert same == [True, False, True, False]
    assert algorithm.state_dict()["state"][0]["step"] == 3 * 128 * 4 / 64


def test_a_replay_that_is_smaller_than_the_warm_up_is_learned_from_once_full(policy, lamps):
    updates = iterate(learner(policy, lamps, warm_up_steps=10**6), 14)
    assert "value_loss" in updates[-1].statistics


@pytest.mark.parametrize(("exponent", "uniform"), [(0, True), (0.6, False)])
def test_errors_become_priorities(policy, lamps, exponent, uniform):
    iterate(algorithm := learner(policy, lamps, priority_exponent=exponent), 2)
    assert (set(algorithm.replay.arrays["priority"]) == {0, 1}) == uniform


def test_the_loss_keeps_to_the_networks_device(policy, lamps):
    iterate(algorithm := learner(policy, lamps), 1)
    batch = algorithm.replay.transitions(algorithm.replay.draw(5, np.random.default_rng(0)), 3, 0.5)
    for network in (policy, algorithm.target):
        place(network, torch.device("meta"))
    assert all(each.is_meta for each in algorithm.loss(batch, np.ones(5, np.float32)))
