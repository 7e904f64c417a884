from dataclasses import replace

import pytest
import torch

from mario import MarioError
from mario.agent import Agent
from mario.presets import PRESETS
from mario.rl import ppo
from mario.rl.device import choose_device
from mario.rl.heads import Categorical
from mario.rl.rollout import Collector
from mario.rl.settings import PPOSettings


@pytest.mark.parametrize(
    ("ratio", "advantage", "loss"),
    [(1.5, 2.0, -2.4), (1.5, -2.0, 3.0), (0.5, 2.0, -1.0), (0.5, -2.0, 1.6), (1.1, 1.0, -1.1)],
)
def test_the_policy_loss_clips_only_what_would_flatter_it(ratio, advantage, loss):
    found = ppo.clipped_policy_loss(torch.tensor([ratio]).log(), torch.tensor([advantage]), 0.2)
    assert found.item() == pytest.approx(loss)


def test_explained_variance_is_1_when_perfect_and_0_for_a_constant():
    targets = torch.tensor([1.0, 2.0, 6.0])
    assert ppo.explained_variance(targets, targets) == 1
    assert ppo.explained_variance(torch.zeros(3), targets) == 0


def test_annealing_falls_in_a_line_and_then_stays():
    settings = PPOSettings(anneal_steps=100, anneal_to=0.2)
    shares = [ppo.annealing(settings, step) for step in (0, 50, 100, 999)]
    assert shares == pytest.approx([1, 0.6, 0.2, 0.2])


def test_our_categorical_agrees_with_torchs(policy, generator):
    logits = torch.tensor([0.3, 1.4]).expand(20_000, 2)
    ours, theirs = Categorical(logits), torch.distributions.Categorical(logits=logits)
    actions = ours.sample(policy.head.noise((20_000,), generator))
    assert actions.float().mean().item() == pytest.approx(theirs.probs[0, 1].item(), abs=0.01)
    assert torch.allclose(ours.log_prob(actions), theirs.log_prob(actions))
    assert torch.allclose(ours.entropy(), theirs.entropy())


@pytest.mark.parametrize("preset", PRESETS)
def test_the_probability_ratio_is_1_in_the_first_minibatch(preset, generator):
    agent = Agent(PRESETS[preset], device="cpu")
    agent.policy.head.logits.weight.data *= 300  # far from uniform, so a mix-up would show
    rollout = Collector(agent.make_env(4, "sticky"), 0, generator).collect(agent.policy, 16)
    one_minibatch = replace(agent.settings.ppo, epochs=1, minibatch=64, clip=1e-4)
    statistics = ppo.PPO(agent.policy, one_minibatch, generator).update(rollout, 0)
    assert rollout.log_probs.std() > 0.3
    assert statistics["clip_fraction"] == 0
    assert statistics["kl"] < 1e-8


def test_ppo_learns_to_read_a_lamp(lamps, policy, generator):
    collector = Collector(lamps, 0, generator)
    learner = ppo.PPO(policy, PPOSettings(learning_rate=0.01, minibatch=64), generator)
    rewards = []
    for _ in range(20):
        rollout = collector.collect(policy, 24)
        learner.update(rollout, 0)
        rewards.append(rollout.rewards.mean())
    assert rewards[0] < 0.6
    assert rewards[-1] > 0.95


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == chosen
    if not cuda:
        with pytest.raises(
            MarioError, match=r"No cuda device was found\. Choose from: auto, .*cpu"
        ):
            choose_device("cuda")
