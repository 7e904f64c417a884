import pytest
import torch

from mario.algorithms.collectors import playing_in
from mario.algorithms.ppo import PPO
from mario.algorithms.settings import PPOSettings
from mario.models import precision
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings


def new_ppo(lamps, bfloat16):
    torch.manual_seed(0)
    network = NetworkSettings(((32, 2, 2),), hidden=32, layer_norm=True, blocks=2)
    policy = Policy(lamps.single_observation_space, lamps.single_action_space, network)
    settings = PPOSettings(
        rollout_steps=16, epochs=1, optimizer="shampoo", learning_rate=3e-3, bfloat16=bfloat16
    )
    ppo = PPO(policy, settings, torch.Generator().manual_seed(0))
    ppo.collect_with(playing_in(lambda count: lamps), lamps.num_envs, seed=0)
    return ppo


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("has_it", [False, True])
def test_only_training_is_rounded_and_only_where_it_is_wanted_and_the_cpu_has_it(
    lamps, monkeypatch, wanted, has_it
):
    monkeypatch.setattr(precision, "CPU_HAS_BFLOAT16", has_it)  # torch emulates it anywhere
    ppo, kinds = new_ppo(lamps, wanted), []
    for layer in ppo.policy.trunk.encoders["pixels"].dense, ppo.policy.trunk.blocks[1].second:
        layer.register_forward_hook(lambda _, __, output: kinds.append(output.dtype))
    batch = ppo.collect(128)
    update = ppo.update(batch, step=1000)
    assert set(kinds) == {torch.bfloat16 if wanted and has_it else torch.float32}
    assert update.statistics["kl"] < 1e-6  # its one minibatch was rounded as the rollout was
    assert batch.experience.log_probs.dtype == batch.experience.targets.dtype == torch.float32

    kinds.clear()
    ppo.policy.peek(lamps.reset()[0], ppo.policy.initial_state(8))
    assert set(kinds) == {torch.float32}


def test_it_learns_in_bfloat16(lamps, monkeypatch):
    monkeypatch.setattr(precision, "CPU_HAS_BFLOAT16", True)
    ppo = new_ppo(lamps, bfloat16=True)
    for step in range(0, 60 * 128, 128):
        update = ppo.update(ppo.collect(128), step)
    rewards = [episode.reward for episode in update.episodes]
    assert sum(rewards) / len(rewards) > 2.7  # of 3, where chance gets 1.5
