import pytest
import torch

from mario.algorithms.collectors import playing_in
from mario.algorithms.ppo import PPO
from mario.algorithms.recycling import RECYCLE_EVERY
from mario.algorithms.settings import PPOSettings
from mario.models.encoders import ResidualBlock
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings


@pytest.mark.parametrize(("step", "due"), [(RECYCLE_EVERY + 63, True), (RECYCLE_EVERY + 64, False)])
def test_dormant_units_fire_again_when_it_is_time_and_the_policy_is_unchanged(lamps, step, due):
    torch.manual_seed(0)
    network = NetworkSettings(((4, 2, 2),), hidden=32, blocks=2)
    policy = Policy(lamps.single_observation_space, lamps.single_action_space, network)
    *_, block = (each for each in policy.modules() if isinstance(each, ResidualBlock))
    block.first.bias.data[:20] = -100
    ppo = PPO(policy, PPOSettings(rollout_steps=8, learning_rate=0), torch.Generator())
    ppo.collect_with(playing_in(lambda count: lamps), lamps.num_envs, seed=0)
    batch = ppo.collect(64)
    seen = batch.experience

    def values_and_firing():
        sums = []
        with block.first.register_forward_hook(lambda _, __, output: sums.append(output)):
            _, values, _ = policy(seen.observations, seen.states[0], seen.firsts)
        return values, (sums[0] > 0).flatten(0, 1).any(0)[:20]

    before, fired = values_and_firing()
    ppo.update(batch, step)
    after, firing = values_and_firing()
    assert not fired.any()
    assert firing.tolist() == [due] * 20
    torch.testing.assert_close(after, before)
