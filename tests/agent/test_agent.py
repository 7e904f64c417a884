import numpy as np
import pytest
import torch

import mario
from mario.agent.agent import Agent
from mario.config.settings import Settings
from mario.models.settings import NetworkSettings


def batch_of(agent, size):
    observation, _ = agent.make_env().reset(seed=0)
    return {key: part.repeat(size, 0) for key, part in observation.items()}


@pytest.mark.parametrize("algo", ["ppo", "q"])
def test_sampled_actions_follow_the_probabilities_and_torchs_seed(algo):
    agent = Agent(Settings(target="Acrobot-v1", algo=algo))
    agent.policy.head.logits.bias.data = torch.tensor([0.0, 2.0, 1.0])
    observation = batch_of(agent, 20_000)
    greedy, chances = agent.act(observation, probabilities=True)
    assert set(greedy) == {1} and chances.shape == (20_000, 3)
    torch.manual_seed(0)
    drawn = agent.act(observation, sample=True)
    assert np.bincount(drawn) / len(drawn) == pytest.approx(chances[0], abs=0.01)
    torch.manual_seed(0)
    assert (agent.act(observation, sample=True) == drawn).all()


def test_a_recurrent_agents_probabilities_depend_on_its_past_until_an_episode_begins():
    agent = Agent(Settings(target="CartPole-v1", network=NetworkSettings(recurrent=True)))
    observation, firsts = batch_of(agent, 1), [None, None, np.ones(1, bool)]
    new, later, again = (agent.act(observation, each, probabilities=True)[1] for each in firsts)
    assert (new != later).any() and (new == again).all()


def test_continuous_actions_can_be_sampled_and_have_no_probabilities():
    agent = Agent(Settings(target="Pendulum-v1"))
    assert agent.act(batch_of(agent, 500), sample=True).std() > 0.5
    with pytest.raises(mario.MarioError, match="continuous"):
        agent.act(batch_of(agent, 1), probabilities=True)


def test_make_env_plays_another_target_that_fits(shipped):
    agent = mario.load(shipped)
    observation, info = agent.make_env(2, target="4-2").reset(seed=0)
    assert (info["world"][0], info["stage"][0], agent.task.name) == (4, 2, "1-1")
    assert agent.act(observation).shape == (2,)
    for agent in (mario.load(shipped), Agent(Settings(target="Acrobot-v1"))):
        with pytest.raises(mario.MarioError, match="other observations or actions"):
            agent.make_env(target="CartPole-v1")
