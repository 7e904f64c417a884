"""A user's own reward, wrapper, encoder and callback."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
import users_parts
from gymnasium.wrappers.vector import TransformObservation, TransformReward

import mario
from mario.agent import checkpoint
from mario.base import plugins
from mario.training.metrics import read_rows

LATEST = Path("checkpoints/mario_1_1.pt")
PLAIN = {"guide": "none", "until": "never", "device": "cpu"}


@pytest.fixture(autouse=True)
def nothing_allowed(monkeypatch):
    monkeypatch.setattr(plugins, "given", {})
    monkeypatch.setattr(plugins, "_allowed_modules", set())


def test_own_parts_train_resume_and_evaluate_once_their_module_is_allowed(run_mario, monkeypatch):
    Path("own.toml").write_text(
        'reward = "users_parts:leftwards"\n[network]\nencoder = "users_parts:Flat"\n'
    )
    own = {"config": "own.toml", "wrapper": users_parts.top_half, "allow_import": "users_parts"}
    mario.train(steps=3072, **own, **PLAIN)
    stored = checkpoint.read(LATEST)
    assert stored.settings.env.wrapper == "users_parts:top_half"
    assert stored.weights["trunk.encoders.own.network.dense.weight"].shape == (128, 20 * 32 * 2)

    monkeypatch.setenv("MARK_IMPORT", "imported")
    refused = run_mario("eval", LATEST)
    assert (refused.returncode, Path("imported").exists()) == (1, False)
    assert "--allow-import" in refused.stderr

    plugins.given.clear()
    plugins._allowed_modules.clear()
    with pytest.raises(mario.MarioError, match="users_parts:"):
        mario.train(steps=3584, **PLAIN)
    assert mario.train(steps=3584, allow_import="users_parts", **PLAIN).start_step == 3072
    (episode,) = mario.evaluate(LATEST, video="left.gif").episodes
    assert episode.x < 40  # where he begins: it has learned the reward


def test_with_search_and_two_workers_the_reward_is_given_the_routes_own():
    seen, rows = [], []

    def reward(step):
        seen.append(step.reward)
        return np.full(len(step.reward), 7.0)

    def callback(row, agent):
        rows.append(row)
        return "mean_steps" in row and "kl" in row

    own = {"reward": reward, "encoder": users_parts.Flat, "wrapper": users_parts.TenSteps}
    tables = {"practice": {"routes": 1, "imitate": False}}
    result = mario.train(
        guide="search",
        until="never",
        workers=2,
        num_envs=8,
        callback=callback,
        settings=tables,
        **own,
    )
    assert result.updates == 1
    assert rows == list(read_rows(LATEST.with_suffix(".jsonl")))
    (row,) = (row for row in rows if "kl" in row)
    assert row["mean_reward"] == pytest.approx(7 * row["mean_steps"])
    pixels = np.array(seen) / 0.005  # practice's pay for new ground
    assert pixels.max() > 0
    assert pixels == pytest.approx(pixels.round())
    assert mario.evaluate(LATEST, no_video=True).episodes[0].end == "timeout"


def test_with_search_a_wrapper_works_on_the_routes_reward_and_training_gets_what_it_pays():
    given, paid = [], []

    def wrapper(env):
        return TransformReward(env, lambda rewards: 3 * rewards + 1)

    def first_rewards(seen, **own):
        def note(step):
            seen.append(step.reward)
            return step.reward

        settings = {"practice": {"routes": 1, "imitate": False}}
        flags = {"guide": "search", "num_envs": 8, "steps": 256, "fresh": True}
        mario.train("1-4", reward=note, settings=settings, **flags, **own)

    first_rewards(given)
    first_rewards(paid, wrapper=wrapper)
    assert np.max(given) > 0
    np.testing.assert_allclose(paid, 3 * np.array(given) + 1, rtol=1e-6)


@pytest.mark.parametrize("guide", ["none", "search"])
def test_a_reward_sees_the_action_and_what_the_policy_saw_before_any_restart(guide):
    steps = []

    def reward(step):
        steps.append(step)
        return step.reward

    own = {"reward": reward, "wrapper": users_parts.TenSteps if guide == "none" else None}
    tables = {"practice": {"routes": 1, "imitate": False}, "env": {"past_actions": 2}}
    mario.train("1-4", guide=guide, num_envs=8, steps=512, settings=tables, **own)
    restarts = 0
    for step, following in pairwise(steps):
        before, after = step.previous_observation, step.observation
        assert (after["previous_action"][:, 0] == step.action).all()
        assert (after["pixels"][..., 0] == before["pixels"][..., 1]).all()
        going = ~(step.terminated | step.truncated)
        assert (following.previous_observation["pixels"][going] == after["pixels"][going]).all()
        restarts += (~going).sum()
    assert restarts > 0


def faulty(kind, fault, now):
    """A part that goes wrong once `now` holds something."""

    def spoil(good):
        return fault(good) if now else good

    class Encoder(users_parts.Flat):
        def forward(self, observation):
            return spoil(super().forward(observation))

    return {
        "reward": lambda step: spoil(step.reward),
        "encoder": Encoder,
        "wrapper": lambda env: TransformReward(env, spoil),
        "pictures": lambda env: TransformObservation(env, spoil),
    }[kind]


FAULTS = {
    "raised ZeroDivisionError.* on line": lambda good: 1 // 0,
    "NaN": lambda good: good * float("nan"),
    "shape|observations of": lambda good: good[1:],
}


@pytest.mark.parametrize(
    ("kind", "message"),
    [(kind, each) for kind in ("reward", "encoder", "wrapper") for each in FAULTS]
    + [("pictures", "shape|observations of")],
)
def test_a_faulty_part_stops_the_run_with_its_name_and_the_checkpoint_is_kept(kind, message):
    now, flag = [], "wrapper" if kind == "pictures" else kind
    own = {flag: faulty(kind, FAULTS[message], now)}
    own["callback"] = lambda row, agent: now.extend([True] * (row["step"] == 1024))
    with pytest.raises(mario.MarioError, match=f"The {flag} .*faulty.* .*({message})"):
        mario.train(save_every=512, steps=2048, **own, **PLAIN)
    stored = checkpoint.read(LATEST)
    assert stored.counters.steps == 1024
    assert all(torch.isfinite(tensor).all() for tensor in stored.weights.values())


def test_two_lambdas_stay_apart():
    rows = []
    own = {"reward": lambda step: 0 * step.reward + 3, "callback": lambda row, _: rows.append(row)}
    mario.train(steps=1024, **own, **PLAIN)
    (row, *_) = (row for row in rows if "mean_reward" in row)
    assert row["mean_reward"] == pytest.approx(3 * row["mean_steps"])


def test_a_callback_that_raises_is_named():
    def broken(row, agent):
        raise KeyError("oops")

    with pytest.raises(mario.MarioError, match=r"The callback .*broken raised KeyError\('oops'\)"):
        mario.train("CartPole-v1", callback=broken)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"reward": "users_parts.leftwards"}, "must be named as module:name"),
        ({"encoder": "users_parts:Missing"}, "can't be imported"),
        ({"encoder": "no_such_module:Flat"}, "can't be imported"),
        ({"reward": "users_parts:X_IN_PAGE"}, "not a function or a class"),
        ({"encoder": lambda space, features: None}, "not a torch.nn.Module"),
        ({"wrapper": lambda env: None}, "must return"),
        ({"target": "CartPole-v1", "reward": users_parts.leftwards}, "is for Mario"),
    ],
)
def test_a_part_that_is_badly_given_is_refused(flags, message):
    with pytest.raises(mario.MarioError, match=message):
        mario.train(steps=512, **flags)
    assert not list(Path().rglob("*.pt"))


def test_a_wrappers_reward_is_trained_on_and_never_scored():
    def lavish(env):
        return TransformReward(env, lambda rewards: rewards + 1000)

    mario.train(steps=0, out="plain", **PLAIN)
    agent = mario.load(mario.train(wrapper=lavish, steps=0, **PLAIN).checkpoint)
    played = [mario.evaluate(out, no_video=True, protocol="sticky") for out in ("plain", LATEST)]
    assert played[0].mean_score == played[1].mean_score
    for env, paid in (
        (agent.make_env(), 0),
        (agent.task.make_env(agent.settings.env, agent.emulation, 1), 1000),
    ):
        env.reset(seed=0)
        assert env.step(np.array([0]))[1][0] == pytest.approx(paid, abs=2)


def test_a_wrapper_is_given_a_seed_that_randomstate_takes():
    class Seeded(users_parts.TenSteps):
        def reset(self, *, seed=None, options=None):
            np.random.RandomState(seed)
            return super().reset(seed=seed, options=options)

    mario.train(wrapper=Seeded, steps=64, **PLAIN)
    assert mario.evaluate(no_video=True).episodes[0].steps == 10
