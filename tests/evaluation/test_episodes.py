import pytest

import mario
from mario.evaluation.episodes import evaluate
from mario.models.policy import Player, Policy


@pytest.mark.parametrize("run", ["1b2852b/lstm/cartpole_v1.pt", "86dc83a/auto/mario_1_3.pt"])
def test_the_network_sees_no_ended_episode_and_that_changes_no_result(fixtures, monkeypatch, run):
    agent, batches, features = mario.load(fixtures / run), [], Policy.features

    def counting(policy, observation, state, first):
        batches.append(len(state))
        return features(policy, observation, state, first)

    monkeypatch.setattr(Policy, "features", counting)
    result = evaluate(agent, "fixed", 8, seed=0, sample=True)
    assert sum(batches) == sum(episode.steps for episode in result.episodes) < 8 * len(batches)
    monkeypatch.setattr(Player, "retire", lambda *_: None)
    assert evaluate(agent, "fixed", 8, seed=0, sample=True) == result
