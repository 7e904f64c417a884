"""`--algo dqn`, through the same train and evaluate as PPO."""

import os
import signal
from pathlib import Path

import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.recipes import dqn
from mario.training.metrics import read_rows
from mario.training.run_files import metrics_beside

QUICK = {"evaluation.confirming_episodes": 8}
BRIEF = QUICK | {"dqn.warm_up_steps": 32, "dqn.minibatch": 16, "evaluation.episodes": 1}
REPLAY = Path("checkpoints/cartpole_v1.replay")


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    """Drawing one takes longer than these runs."""
    monkeypatch.setattr("mario.training.logger.draw_curve", lambda *arguments: None)


def begin(target="CartPole-v1", settings=None, **flags):
    flags = {"steps": 64, "num_envs": 2} | flags
    return mario.train(target, algo="dqn", settings=BRIEF | (settings or {}), **flags)


def last_update(result):
    rows = read_rows(metrics_beside(result.checkpoint))
    return [row for row in rows if row["kind"] == "update"][-1]


def test_it_learns_to_balance_the_pole():
    result = mario.train("CartPole-v1", algo="dqn", steps=100_000, until_score=195, settings=QUICK)
    assert (result.solved, result.method) == (True, "dqn")
    assert mario.evaluate(result.checkpoint, episodes=8, no_video=True).mean_score > 150


@pytest.mark.parametrize("target", ["CartPole-v1", "1-1", "gen:2000..2001", "users_tasks:Image-v0"])
def test_a_run_resumes_with_its_replay_its_target_network_and_its_epsilon(target, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "tasks")
    began = begin(target, {"dqn.target_every": 10**6, "dqn.epsilon_steps": 1000})
    first, before = checkpoint.read(began.checkpoint), last_update(began)
    result = mario.train(target, steps=128)
    second, after = checkpoint.read(result.checkpoint), last_update(result)
    assert (before["replay_steps"], after["replay_steps"]) == (64, 128)
    assert after["epsilon"] <= 0.94
    assert second.optimizer["state"][0]["step"] == 2 * first.optimizer["state"][0]["step"] > 0
    torch.testing.assert_close(second.optimizer["target"], first.optimizer["target"])
    assert not torch.equal(second.weights["critic.weight"], first.weights["critic.weight"])


@pytest.mark.parametrize(
    "flags", [{"num_envs": 4}, {"settings": {"dqn.reward_clip": 0.5, "dqn.optimizer": "shampoo"}}]
)
def test_a_replay_that_no_longer_fits_begins_empty_and_says_so(flags, capsys):
    begin()
    assert last_update(mario.train("CartPole-v1", steps=128, **flags))["replay_steps"] == 64
    assert "so the replay begins empty" in capsys.readouterr().err


def test_a_damaged_replay_stops_the_resume_until_it_is_deleted():
    stored = begin().checkpoint.read_bytes()
    REPLAY.write_bytes(REPLAY.read_bytes()[:-20])
    with pytest.raises(MarioError, match=r"cartpole_v1\.replay can't be read .* Delete it"):
        mario.train("CartPole-v1", steps=128)
    assert REPLAY.with_suffix(".pt").read_bytes() == stored
    REPLAY.unlink()
    assert last_update(mario.train("CartPole-v1", steps=128))["replay_steps"] == 64


def test_the_replay_goes_with_its_run():
    path = begin().checkpoint
    stored = REPLAY.read_bytes()
    assert last_update(mario.train(resume=path, out="fork", steps=128))["replay_steps"] == 128
    assert last_update(begin(fresh=True, steps=32))["replay_steps"] == 32
    assert Path("checkpoints/replaced/cartpole_v1-1", REPLAY.name).read_bytes() == stored


def test_an_interrupted_run_saves_its_replay():
    def interrupt(row, agent):
        if row["step"] == 192:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        begin(steps=1000, callback=interrupt)
    assert last_update(mario.train("CartPole-v1", steps=256))["replay_steps"] == 256


def test_a_run_that_crashes_has_the_replay_of_its_last_timed_save(monkeypatch):
    def crash(row, agent):
        assert row["step"] < 128

    monkeypatch.setattr(dqn, "SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(MarioError):
        begin(steps=1000, callback=crash, save_every=64)
    assert last_update(mario.train("CartPole-v1", steps=128))["replay_steps"] == 128


def test_each_lesson_explores_anew_with_an_empty_replay():
    lessons = [{"steps": 64}, {"arguments": {"max_episode_steps": 50}}]
    row = last_update(begin(settings={"curriculum": lessons}, steps=128))
    assert (row["step"], row["replay_steps"], row["epsilon"]) == (128, 64, 1)


def test_a_dry_run_learns_and_writes_nothing():
    assert mario.train("CartPole-v1", algo="dqn", dry_run=True).projected_seconds > 0
    assert not Path("checkpoints").exists()


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("Pendulum-v1", {}, "--algo dqn needs Discrete actions"),
        ("CartPole-v1", {"recurrent": True}, "--recurrent is for --algo ppo"),
        ("CartPole-v1", {"workers": 2}, "leave out --workers"),
        ("1-1", {"guide": "search"}, "--guide search is for --algo ppo"),
        ("1-1,1-2", {"one_network": True}, "--one-network is for --algo ppo"),
        ("1-1", {"settings": {"dqn.capacity": 10**11}}, "GB .* Give a smaller dqn.capacity"),
    ],
)
def test_what_dqn_cannot_do_is_refused(target, flags, message):
    with pytest.raises(MarioError, match=message):
        begin(target, **flags)
    assert not list(Path().rglob("*.pt"))


def test_a_run_of_ppo_does_not_become_dqn():
    mario.train("CartPole-v1", steps=0)
    with pytest.raises(MarioError, match="was trained with algo ppo"):
        begin()
