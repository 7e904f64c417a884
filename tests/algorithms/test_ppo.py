import copy
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from mario.agent.agent import Agent
from mario.algorithms import ppo
from mario.algorithms.experience import Batch, Experience
from mario.algorithms.rollout import EnvCollector, Rollout
from mario.algorithms.settings import PPOSettings
from mario.commands.train_options import TrainOptions
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings
from mario.recipes.choice import choose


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
    assert ppo.annealing(replace(settings, anneal_again=True), 300) == pytest.approx(0.6)


def test_each_annealing_is_as_long_as_all_before_it_up_to_a_limit():
    settings = PPOSettings(anneal_steps=100, anneal_again=True)
    spans = [settings.span(step) for step in range(4800)]
    assert all(step in span for step, span in enumerate(spans))
    assert sorted({span.stop for span in spans}) == [100, 200, 400, 800, 1600, 3200, 4800]


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("1-1", {}),
        ("1-1", {"preset": "classic"}),
        ("1-1", {"recurrent": True}),
        ("ALE/Pong-v5", {}),
        ("CartPole-v1", {"recurrent": True}),
        ("Pendulum-v1", {}),
        ("users_tasks:Mixed-v0", {"recurrent": True}),
    ],
)
def test_the_probability_ratio_is_1_in_the_first_minibatch(target, flags, generator):
    options = TrainOptions(target, **flags).request()
    agent = Agent(choose(options, None).settings(), device="cpu")
    for parameter in agent.policy.head.parameters():
        parameter.data *= 300 if parameter.dim() == 2 else 1  # far from uniform: a mix-up shows
    one_minibatch = replace(agent.settings.ppo, epochs=1, minibatch=128, clip=1e-3)
    learner = ppo.PPO(agent.policy, one_minibatch, generator)
    collector = EnvCollector(agent.make_env(4), agent.policy, 0, generator)
    for _ in range(2):  # the second starts mid-episode, with running statistics
        rollout = collector.collect(32)
        statistics = learner.update(
            Batch(Experience.of(rollout, learner.settings), [], {}), 0
        ).statistics
        assert rollout.log_probs.std() > 0.05
        assert statistics["clip_fraction"] == 0
        assert statistics["kl"] < 1e-7


def test_actor_and_critic_can_be_apart_with_their_own_learning_rates(lamps, generator):
    spaces = lamps.single_observation_space, lamps.single_action_space
    policy = Policy(*spaces, NetworkSettings(((4, 2, 2),), hidden=16, separate_critic=True))
    before = copy.deepcopy(policy)
    settings = PPOSettings(epochs=1, learning_rate=1e-4, critic_learning_rate=1e-2)
    rollout = EnvCollector(lamps, policy, 0, generator).collect(8)
    ppo.PPO(policy, settings, generator).update(Batch(Experience.of(rollout, settings), [], {}), 0)

    def largest_move(parameters):  # Adam's first step is as long as its learning rate
        pairs = zip(parameters(policy), parameters(before), strict=True)
        return max((new - old).abs().max().item() for new, old in pairs)

    assert largest_move(Policy.actor_parameters) == pytest.approx(1e-4, rel=0.01)
    assert largest_move(Policy.critic_parameters) == pytest.approx(1e-2, rel=0.01)


@pytest.mark.parametrize("device", ["meta", "cuda", "mps"])
@pytest.mark.parametrize("target", ["1-1", "users_tasks:Mixed-v0", "Pendulum-v1"])
def test_the_update_stays_on_its_device_without_a_wait_or_a_float64(
    target, device, generator, monkeypatch
):
    """On `meta` there are no values, so anything that would wait for a GPU's raises.

    A transfer to the device waits too, so the only one is of the minibatches' order.
    """
    if device != "meta" and not torch.get_device_module(device).is_available():
        pytest.skip(f"no {device} device")
    options = TrainOptions(target, recurrent=True).request()
    agent = Agent(choose(options, None).settings(), device="cpu")
    rollout = EnvCollector(agent.make_env(2), agent.policy, 0, generator).collect(16)
    rollout = Rollout(**tree_map_only(torch.Tensor, lambda t: t.to(device), vars(rollout)))
    learner, kinds = ppo.PPO(agent.policy.to(device), agent.settings.ppo, generator), set()
    transfers = []
    monkeypatch.setattr(ppo, "to_floats", dict)  # the one wait, at the end

    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            tree_map_only(torch.Tensor, lambda t: kinds.add(t.dtype), result)
            if function is torch.ops.aten._to_copy.default and args[0].device != result.device:
                transfers.append(result.numel())
            return result

    with Spy():
        statistics = learner.update(
            Batch(Experience.of(rollout, learner.settings), [], {}), 0
        ).statistics
    del statistics["learning_rate"]
    assert {value.device.type for value in statistics.values()} == {device}
    assert transfers == [learner.settings.epochs * rollout.steps]
    assert torch.float32 in kinds
    assert torch.float64 not in kinds


def test_ppo_learns_to_read_a_lamp(lamps, policy, generator):
    collector = EnvCollector(lamps, policy, 0, generator)
    learner = ppo.PPO(policy, PPOSettings(learning_rate=0.01, minibatch=64), generator)
    rewards = []
    for _ in range(20):
        rollout = collector.collect(24)
        learner.update(Batch(Experience.of(rollout, learner.settings), [], {}), 0)
        rewards.append(rollout.rewards.mean())
    assert rewards[0] < 0.6
    assert rewards[-1] > 0.95


def test_a_greedy_share_of_the_environments_takes_the_likeliest_action(lamps, policy, generator):
    rollout = EnvCollector(lamps, policy, 0, generator).collect(24, greedy=0.25)
    distribution, _, _ = policy(rollout.observations, rollout.states[0], rollout.firsts)
    assert (rollout.actions == distribution.mode()).all(0).tolist() == [True] * 2 + [False] * 6


@pytest.mark.parametrize("workers", [1, 2, 3, 8, 64, 1024])
@pytest.mark.parametrize("anneal_steps", [100_000, 10**7, 10**10])
@pytest.mark.parametrize(("rollout_steps", "sequence_steps"), [(32, 1), (64, 16), (4, 1)])
def test_workers_keep_most_of_their_minibatches_and_whole_sequences(
    workers, anneal_steps, rollout_steps, sequence_steps
):
    one = PPOSettings(rollout_steps, sequence_steps=sequence_steps, anneal_steps=anneal_steps)
    each, envs = one.for_workers(workers, 8)
    assert envs == 8
    growth = workers * each.rollout_steps / one.rollout_steps
    minibatches = (each.rollout_steps / each.minibatch) / (one.rollout_steps / one.minibatch)
    assert 0.7 < minibatches <= 1
    assert each.rollout_steps % sequence_steps == 0
    assert min(8, rollout_steps) <= each.rollout_steps <= rollout_steps
    joint = workers * each.minibatch / one.minibatch
    assert each.learning_rate == pytest.approx(one.learning_rate * joint**0.5, rel=0.01)
    if anneal_steps == 10**10 or workers == 1:
        assert growth == joint == workers
    elif (anneal_steps, workers, rollout_steps) == (100_000, 8, 32):
        assert (growth, each.minibatch) == (8 * 11 / 32, 121)


@pytest.mark.parametrize(
    ("workers", "step", "expected"),
    [
        (1, 0, (128, 32, 512)),
        (2, 0, (128, 23, 483)),
        (8, 0, (50, 18, 151)),
        (8, 1_024_000, (100, 13, 214)),
        (8, 2_048_000, (128, 11, 242)),
        (512, 0, (8, 8, 8)),
    ],
)
def test_many_workers_share_out_the_environments_while_an_annealing_is_short(
    workers, step, expected
):
    one = PPOSettings(32, epochs=2, minibatch=512, anneal_steps=512_000, anneal_again=True)
    each, envs = one.for_workers(workers, 128, step)
    assert (envs, each.rollout_steps, each.minibatch) == expected
    joint = workers * each.minibatch / one.minibatch
    assert each.learning_rate == pytest.approx(one.learning_rate * joint**0.5, rel=0.01)
