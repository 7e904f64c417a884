"""A user's own loss term, and the RND example."""

import copy
from pathlib import Path

import pytest
import torch
from torch import nn

import mario
from examples.rnd import RND
from mario.agent import checkpoint
from mario.base import plugins
from mario.training.metrics import read_rows

CART = {"target": "CartPole-v1", "until": "never"}


def updates(result):
    rows = read_rows(result.checkpoint.with_name(result.checkpoint.stem + ".jsonl"))
    return [row for row in rows if row["kind"] == "update"]


def saved(result):
    return checkpoint.read(result.checkpoint).optimizer["own_loss"]


def test_rnd_trains_logs_its_loss_and_resumes_with_its_predictor(monkeypatch):
    first = mario.train("1-1", loss="examples.rnd:RND", steps=2048)
    before, losses = saved(first)["weights"], [row["own_loss"] for row in updates(first)]
    assert losses[-1] < losses[0] / 2
    assert all(row["intrinsic_reward"] > 0 < row["own_largest_error"] for row in updates(first))

    monkeypatch.setattr(plugins, "given", {})
    monkeypatch.setattr(plugins, "_allowed_modules", set())
    mario.load(first.checkpoint)  # playing needs none of it
    with pytest.raises(mario.MarioError, match="--allow-import"):
        mario.train("1-1", steps=2560)
    second = mario.train("1-1", steps=2560, allow_import="examples.rnd")
    after = saved(second)["weights"]
    assert updates(second)[-1]["own_loss"] < losses[0] / 2
    assert after["sights.count"] == 2560
    assert saved(second)["optimizer"]["state"][0]["step"] == 5 * 8
    assert torch.equal(after["target.0.weight"], before["target.0.weight"])
    assert not torch.equal(after["predictor.0.weight"], before["predictor.0.weight"])

    with pytest.raises(mario.MarioError, match="no longer fits"):
        mario.train("1-1", steps=3072, settings={"auxiliary.arguments.size": 8})
    assert "own_loss" not in updates(mario.train("1-1", steps=3072, loss="none"))[-1]


def test_rnd_also_trains_under_dqn():
    tables = {"dqn.warm_up_steps": 256}
    rows = updates(mario.train(**CART, algo="dqn", loss=RND, steps=1024, settings=tables))
    assert rows[-1]["own_loss"] < rows[0]["own_loss"] and rows[-1]["intrinsic_reward"] > 0


def test_a_function_moves_the_policy_by_its_weight():
    def always_left(steps):
        return -steps.distribution.log_prob(torch.zeros_like(steps.action)).mean()

    def weights(**flags):
        result = mario.train("1-1", steps=1024, fresh=True, **flags)
        return checkpoint.read(result.checkpoint).weights, updates(result)[-1]

    plain, _ = weights()
    unweighted, row = weights(loss=always_left, settings={"auxiliary.weight": 0})
    assert all(torch.allclose(plain[key], unweighted[key], atol=1e-4) for key in plain)
    assert row["own_loss"] > 1 and weights(loss=always_left)[1]["own_loss"] < 0.7


class Pushing(nn.Module):
    """Pays for pushing right, and checks the next observations by the cart's own physics."""

    def __init__(self, observations, actions, features):
        super().__init__()
        self.head = nn.Linear(features, 1)

    def reward(self, steps):
        self.check(steps)
        return 50.0 * steps.action

    def forward(self, steps):
        return self.head(steps.features).square().mean() + 0 * steps.value.sum()

    def check(self, steps):
        before, after = steps.observation["vector"], steps.next_observation["vector"]
        pushed = torch.where(steps.has_next, 2 * steps.action - 1, 0)
        assert torch.equal((after - before)[:, 1].sign().long(), pushed)
        assert 0.5 < steps.has_next.float().mean() < 1


class PushingUnderPPO(Pushing):
    def forward(self, steps):
        before, after = steps.observation["vector"], steps.next_observation["vector"]
        rightwards = (after[:, 1] > before[:, 1])[steps.has_next]
        assert torch.equal(rightwards.long(), steps.action[steps.has_next])
        return super().forward(steps)


@pytest.mark.parametrize(
    ("loss", "flags"),
    [(PushingUnderPPO, {"recurrent": True}), (Pushing, {"algo": "dqn"})],
    ids=["ppo", "dqn"],
)
def test_an_intrinsic_reward_is_learned_unclipped_and_never_scored(loss, flags):
    # With any foresight, it would keep the pole up so as to be paid for longer.
    tables = {flags.get("algo", "ppo"): {"reward_clip": 1, "gamma": 0}, "evaluation.episodes": 1}
    result = mario.train(**CART, loss=loss, steps=2048, settings=tables, **flags)
    assert all(row["mean_score"] == row["mean_steps"] for row in updates(result))
    (episode,) = mario.evaluate(result.checkpoint, no_video=True, episodes=1).episodes
    assert set(episode.replay.actions) == {1}


def test_workers_share_the_gradients_of_its_parameters():
    class Counting(nn.Module):
        """Rank 0's gradient is 1 and the other's is -3, so only their mean moves it up."""

        def __init__(self, *spaces):
            super().__init__()
            self.number = nn.Parameter(torch.zeros(()))

        def forward(self, steps):
            return self.number * (-3 if torch.distributed.get_rank() else 1)

    assert saved(mario.train(**CART, loss=Counting, steps=512, workers=2))["weights"]["number"] > 0


class Misshapen(Pushing):
    def reward(self, steps):
        return torch.zeros(3)


class Unsavable(Pushing):
    def get_extra_state(self):
        return copy


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"loss": lambda steps: steps.value}, r"a loss of the shape \[128\], not one number"),
        ({"loss": lambda steps: steps.value.mean() * torch.nan}, "NaN"),
        ({"loss": lambda steps: steps.value.mean().item()}, "a tensor with a gradient"),
        ({"loss": lambda steps: steps.nothing}, "raised AttributeError.* on line"),
        ({"loss": Misshapen}, r"a reward of the shape \[3\]"),
        ({"loss": Unsavable}, "only tensors"),
        ({"loss": RND, "settings": {"auxiliary.arguments.sise": 3}}, "sise"),
        ({"loss": RND, "algo": "q"}, "--algo ppo or dqn"),
    ],
)
def test_a_faulty_loss_is_named(flags, message):
    with pytest.raises(mario.MarioError, match=message):
        mario.train(**CART, steps=512, **flags)
    assert all(checkpoint.read(path).counters.steps == 0 for path in Path().rglob("*.pt"))
