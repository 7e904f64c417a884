import numpy as np
import pytest
import torch

from mario.algorithms.gae import gae
from mario.algorithms.nstep import epsilon, n_step_targets
from mario.algorithms.rollout import EnvCollector, Rollout
from mario.algorithms.settings import NStepSettings


def rollout(rewards, values, ends, end_values, last_values):
    tensors = map(torch.tensor, (values, rewards, ends, end_values, last_values))
    return Rollout({}, None, None, None, None, *tensors, [])


def test_a_time_limit_bootstraps_and_a_death_does_not():
    cut_and_dead = rollout([[1.0, 1.0]], [[3.0, 3.0]], [[True, True]], [[10.0, 0.0]], [7.0, 7.0])
    _, targets = gae(cut_and_dead, gamma=0.99, gae_lambda=0.95)
    assert targets[0].tolist() == pytest.approx([10.9, 1.0])


def test_advantages_match_a_hand_computation_and_stop_at_an_episodes_end():
    # With gamma 0.5 the errors are 1+1-1 = 1, then 2+2-2 = 2 (or 2-2 = 0 at an end), 3+4-4 = 3.
    both = rollout(
        rewards=[[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]],
        values=[[1.0, 1.0], [2.0, 2.0], [4.0, 4.0]],
        ends=[[False, False], [False, True], [False, False]],
        end_values=[[0.0, 0.0]] * 3,
        last_values=[8.0, 8.0],
    )
    advantages, targets = gae(both, gamma=0.5, gae_lambda=0.5)
    assert advantages.T.tolist() == [[1 + 2.75 / 4, 2 + 3 / 4, 3], [1, 0, 3]]
    assert torch.equal(targets, advantages + both.values)


def test_the_collector_values_the_final_observation_of_a_cut_episode(lamps, policy, generator):
    collected = EnvCollector(lamps, policy, 0, generator).collect(3)
    pixels, actions = np.full((8, 4, 4, 1), 100, np.uint8), collected.actions[2].numpy()
    final = {"pixels": pixels, "previous_action": actions}
    values = policy.peek(final, policy.initial_state(8))[1][0]
    expected = values * torch.tensor([1, 0] * 4)
    assert collected.ends.tolist() == [[False] * 8, [False] * 8, [True] * 8]
    assert expected[::2].abs().min() > 0
    assert torch.allclose(collected.end_values[2], expected, atol=1e-6)
    assert collected.observations["pixels"].dtype == torch.uint8
    assert [e.reward for e in collected.episodes] == collected.rewards.sum(0).tolist()


@pytest.mark.parametrize(("sarsa", "bootstrap"), [(False, 16), (True, 8)])
def test_n_step_targets_match_a_hand_computation(sarsa, bootstrap):
    """The first environment plays on, the second dies on step 2, the third is cut on step 1."""
    three = rollout(
        rewards=[[1.0] * 3, [2.0] * 3, [4.0] * 3],
        values=[[9.0, -3.0, 5.0]] * 3,  # which n-step returns must not depend on
        ends=[[False, False, True], [False, True, False], [False] * 3],
        end_values=[[0.0, 0.0, 6.0], [0.0] * 3, [0.0] * 3],
        last_values=[99.0] * 3,
    )
    next_values, taken = torch.tensor([[8.0, 16.0]] * 3), torch.zeros(3, dtype=torch.int64)
    targets = n_step_targets(three, next_values, taken, sarsa, NStepSettings(gamma=0.5))
    last = 4 + bootstrap / 2
    assert targets.T.tolist() == [
        [1 + 2 / 2 + last / 4, 2 + last / 2, last],
        [1 + 2 / 2, 2, last],
        [1 + 6 / 2, 2 + last / 2, last],
    ]


def test_each_worker_has_its_own_epsilon_schedule():
    settings = NStepSettings(final_epsilons=(0.1, 0.5), epsilon_steps=100)
    found = [[epsilon(settings, worker, step) for step in (0, 50, 500)] for worker in range(3)]
    assert np.allclose(found, [[1, 0.55, 0.1], [1, 0.75, 0.5], [1, 0.55, 0.1]])


def test_rewards_are_clipped_only_for_learning():
    one = rollout([[7.0, -7.0]], [[0.0, 0.0]], [[True, True]], [[0.0, 0.0]], [0.0, 0.0])
    assert gae(one, 0.9, 0.9, reward_clip=1)[1].tolist() == [[1, -1]]
    assert one.rewards.tolist() == [[7, -7]]
