import pytest
import torch

from mario.rl.returns import gae
from mario.rl.rollout import Collector, Rollout


def rollout(rewards, values, ends, end_values, last_values):
    tensors = map(torch.tensor, (values, rewards, ends, end_values, last_values))
    return Rollout({}, None, None, *tensors, [])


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
    collected = Collector(lamps, 0, generator).collect(policy, 3)
    final = {
        "pixels": torch.full((8, 4, 4, 1), 100).byte(),
        "previous_action": collected.actions[2],
    }
    expected = policy(final)[1] * torch.tensor([1, 0] * 4)
    assert collected.ends.tolist() == [[False] * 8, [False] * 8, [True] * 8]
    assert expected[::2].abs().min() > 0
    assert torch.allclose(collected.end_values[2], expected, atol=1e-6)
    assert collected.observations["pixels"].dtype == torch.uint8
    assert [e.reward for e in collected.episodes] == collected.rewards.sum(0).tolist()
