"""The collector and the update that a GPU uses, held to the plain ones on every device."""

import copy
import os
from contextlib import closing
from functools import partial

import psutil
import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.algorithms import fed_collector
from mario.algorithms.experience import Batch, Experience
from mario.algorithms.fed_collector import FedCollector
from mario.algorithms.ppo import PPO
from mario.algorithms.rollout import EnvCollector
from mario.algorithms.settings import PPOSettings
from mario.base.cores import keeping_to, usable_memory
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings
from mario.models.device import choose_device, place
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings
from mario.practice.demonstrations import Demonstrations
from mario.practice.endless import EndlessLevels, LevelSettings
from mario.practice.env import Practice
from mario.practice.senses import Senses, Sight
from mario.practice.settings import PracticeSettings
from mario.recipes.generated import GENERATED
from mario.recipes.guidance import route_of

ENV = EnvSettings(stack=2, view="colour", past_actions=3, protocol="sticky", stall_frames=12)
MARIO = partial(find_task("1-1").make_env, ENV, Emulation())
PENDULUM = partial(find_task("Pendulum-v1").make_env, EnvSettings(), Emulation())
SMALL = {"convolutions": ((8, 4, 4), (8, 3, 3)), "hidden": 32}
EYE = {"eye": True}
SKETCHES, BY_EYE = (
    partial(
        EndlessLevels,
        partial(Senses, "generated", GENERATED.env, Emulation(), Sight(sketched, 0.5)),
        LevelSettings(patience=12),
    )
    for sketched in (True, False)
)


@pytest.fixture(params=["cpu", "cuda", "mps"])
def device(request):
    if not torch.get_device_module(request.param).is_available():
        pytest.skip(f"no {request.param} device")
    return choose_device(request.param)


def policy_for(make_env, device, **network):
    torch.manual_seed(0)
    with closing((BY_EYE if make_env is SKETCHES else make_env)(1)) as env:
        spaces = env.single_observation_space, env.single_action_space
    return place(Policy(*spaces, NetworkSettings(**SMALL | network)), device)


def weights_of(policy):
    return torch.cat([each.detach().flatten().cpu() for each in policy.parameters()])


def generator():
    return torch.Generator().manual_seed(1)


@pytest.mark.parametrize(
    ("make_env", "network"),
    [
        (MARIO, {}),
        (MARIO, {"recurrent": True, "normalise": True}),
        (PENDULUM, {}),
        (SKETCHES, EYE),
        (BY_EYE, EYE),
    ],
)
def test_a_feed_gives_the_rollouts_of_the_plain_collector(device, make_env, network):
    policy = policy_for(make_env, device, **network)
    with (
        closing(FedCollector(make_env, policy, 4, 0, generator())) as fed,
        closing(EnvCollector(make_env(4), policy, 0, generator())) as plain,
    ):
        for steps in (5, 20, 3):
            ours, theirs = (vars(each.collect(steps, greedy=0.25)) for each in (fed, plain))
            cut = theirs["end_values"] != 0
            assert torch.equal(ours["end_values"], ours["values"] * cut)
            assert [each.steps for each in ours["episodes"]] == [
                each.steps for each in theirs["episodes"]
            ]
            for name in ours.keys() - {"end_values", "episodes"}:
                torch.testing.assert_close(ours[name], theirs[name], atol=1e-4, rtol=1e-4)


def test_feeds_in_other_processes_give_rollouts_that_the_policy_would(device, monkeypatch):
    monkeypatch.setattr(fed_collector, "FEWEST_ENVS", 2)
    policy = policy_for(MARIO, device, recurrent=True)
    with keeping_to(3), closing(FedCollector(MARIO, policy, 7, 0, generator())) as collector:
        first, second = collector.collect(16, greedy=0.5), collector.collect(16)
        collector._feeds[1].child._process.kill()
        with pytest.raises(MarioError, match="process that runs environments died"):
            collector.collect(1)

    distribution, values, state = policy(first.observations, first.states[0], first.firsts)
    torch.testing.assert_close(distribution.log_prob(first.actions), first.log_probs)
    torch.testing.assert_close(values, first.values, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(state, second.states[0], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(first.last_values, second.values[0])
    greedy = (distribution.mode() == first.actions).all(0).nonzero().flatten().tolist()
    assert greedy == [0, 3, 5]  # the feeds have 3, 2 and 2 environments
    heard = first.observations["previous_action"][1:, :, 0]
    assert torch.equal(heard, first.actions[:-1] * ~first.ends[:-1])
    assert torch.equal(first.firsts[1:], first.ends[:-1])
    assert len(first.episodes) == first.ends.sum() > 0


def test_feeds_pool_the_failures_of_their_practice(shipped):
    agent, route = mario.load(shipped, "cpu"), route_of(checkpoint.read(shipped))
    shown = Demonstrations(agent.task, ENV, agent.emulation, [route])

    class Reporting(Practice):
        """Its reward is the number of attempts that it knew of."""

        def step(self, actions):
            heard = sum(rate.attempts for rate in self._rates())
            observation, rewards, *rest = super().step(actions)
            return observation, 0 * rewards + heard, *rest

    make_env = partial(Reporting, [shown], settings=PracticeSettings())
    policy = policy_for(make_env, torch.device("cpu"))
    with keeping_to(2), closing(FedCollector(make_env, policy, 16, 0, generator())) as fed:
        before, after = (fed.collect(steps).rewards[0] for steps in (100, 1))
    assert after[0] == after[-1] > before[0]


@pytest.mark.parametrize(("share", "children"), [(0.2, 2), (0.3, 0)])
def test_feeds_are_no_more_than_half_of_the_memory_holds(share, children):
    policy, size = policy_for(PENDULUM, torch.device("cpu")), int(share * usable_memory())
    before = set(psutil.Process().children())
    with keeping_to(4), closing(FedCollector(PENDULUM, policy, 32, 0, generator(), size)):
        assert len(set(psutil.Process().children()) - before) == children


def test_a_feeds_own_refusal_reaches_the_user(monkeypatch):
    def refuse(num_envs):
        raise MarioError(f"Not in process {os.getpid()}.")

    monkeypatch.setattr(fed_collector, "FEWEST_ENVS", 1)
    policy = policy_for(PENDULUM, torch.device("cpu"))
    with keeping_to(2), pytest.raises(MarioError, match=rf"process (?!{os.getpid()}\.)"):
        FedCollector(refuse, policy, 2, 0, generator())


@pytest.mark.parametrize(
    ("make_env", "network", "optimizer"),
    [(MARIO, {"layer_norm": True}, "adam"), (SKETCHES, EYE, "shampoo")],
)
def test_each_update_is_the_one_that_the_cpu_makes(device, make_env, network, optimizer):
    """The rates and the entropy's weight fall, and one batch has another shape."""
    policy = policy_for(make_env, torch.device("cpu"), blocks=1, **network)
    settings = PPOSettings(epochs=1, minibatch=32, optimizer=optimizer, anneal_steps=5)
    here, there = (
        PPO(each, settings, generator()) for each in (policy, place(copy.deepcopy(policy), device))
    )
    with closing(EnvCollector(make_env(8), policy, 0, generator())) as collector:
        for step, length in enumerate([8, 8, 6, 8]):
            rollout = collector.collect(length)
            experience, before = Experience.of(rollout, settings), weights_of(policy)
            expected = here.update(Batch(experience, [], rollout.examples), step)
            examples = {key: part.to(device) for key, part in rollout.examples.items()}
            moved = Batch(experience.map(lambda each: each.to(device)), [], examples)
            found = there.update(moved, step)
            assert found.statistics == pytest.approx(expected.statistics, rel=0.02, abs=0.02)
            error = (weights_of(there.policy) - weights_of(policy)).norm()
            assert error < 0.05 * (weights_of(policy) - before).norm()
            there.policy.load_state_dict(policy.state_dict())
