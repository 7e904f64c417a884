"""A user's best policy is never replaced by a worse one."""

import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.agent.progress import Record

LATEST, CLEAR = Path("checkpoints/mario_1_1.pt"), Path("checkpoints/mario_1_1_clear.pt")


@pytest.fixture
def run_with_record(shipped):
    def make(rate):
        LATEST.parent.mkdir()
        shutil.copy(shipped, LATEST)
        checkpoint.write(
            replace(checkpoint.read(shipped), record=rate and Record("sticky_rate", rate)), CLEAR
        )
        return CLEAR.read_bytes()

    return make


@pytest.mark.parametrize("until", ["clear", "0.5"])
def test_a_lower_goal_is_met_and_leaves_the_better_clear(run_with_record, until):
    kept = run_with_record(1.0)
    result = mario.train(until=until, steps=0)
    assert (result.solved, result.checkpoint) == (True, CLEAR)
    assert CLEAR.read_bytes() == kept


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def train_on(steps, **flags):
    """With a learning rate too small to spoil a policy."""
    settings = {"ppo.learning_rate": 1e-7, "evaluation.confirming_episodes": 16}
    total = checkpoint.read(LATEST).counters.steps + steps
    settings |= flags.pop("settings", {})
    return mario.train(steps=total, num_envs=8, guide="none", settings=settings, **flags)


def with_noise(stored, scale):
    generator = torch.Generator().manual_seed(0)
    weight = stored.weights["head.logits.weight"]
    noise = scale * weight.std() * torch.randn(weight.shape, generator=generator)
    return replace(stored, weights=stored.weights | {"head.logits.weight": weight + noise})


def test_a_command_that_trains_no_step_rewrites_no_file(run_with_record):
    run_with_record(0.1)
    train_on(8, until="never")
    before = files()
    assert mario.train(until="0.5").sticky_rate > 0.8
    mario.train(until="never", steps=0, settings={"env.skip": 3, "ppo.clip": 0.3})
    assert files() == before


def test_a_command_ends_by_keeping_its_latest_weights_if_they_are_better(run_with_record):
    run_with_record(1.0)  # which flatters the worse policy that is put in its place
    checkpoint.write(with_noise(checkpoint.read(CLEAR), 3), CLEAR)
    train_on(8, until="never")
    kept, latest = checkpoint.read(CLEAR), checkpoint.read(LATEST)
    torch.testing.assert_close(kept.weights, latest.weights, rtol=0, atol=0)
    assert (kept.record.value > 0.7, latest.record) == (True, None)


def test_ctrl_c_also_ends_by_keeping_the_better_policy(run_with_record):
    run_with_record(1.0)
    checkpoint.write(with_noise(checkpoint.read(CLEAR), 3), CLEAR)

    def press(row, agent):
        if row["kind"] == "update":
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train_on(10**6, until="never", callback=press)
    kept, latest = checkpoint.read(CLEAR), checkpoint.read(LATEST)
    torch.testing.assert_close(kept.weights, latest.weights, rtol=0, atol=0)


def test_the_kept_policy_stays_if_it_is_better_whatever_its_record_says():
    before = checkpoint.read(mario.train("CartPole-v1", until_score=200).checkpoint)
    clear, latest = before.source, Path("checkpoints/cartpole_v1.pt")
    checkpoint.write(replace(before, record=Record("score", 1)), clear)
    checkpoint.write(with_noise(before, 100), latest)
    mario.train("CartPole-v1", until="never", steps=before.counters.steps + 8)
    torch.testing.assert_close(checkpoint.read(clear).weights, before.weights, rtol=0, atol=0)
    assert checkpoint.read(clear).record.value > 150


def test_a_score_that_is_reached_without_a_clear_never_takes_the_clears_place(run_with_record):
    run_with_record(None)
    kept = CLEAR.read_bytes()
    checkpoint.write(with_noise(checkpoint.read(LATEST), 100), LATEST)
    result = train_on(8, until="never", until_score=-1000)
    assert (result.solved, result.checkpoint, CLEAR.read_bytes()) == (True, LATEST, kept)


def test_a_clear_on_the_way_to_a_score_is_kept(shipped):
    result = mario.train(resume=shipped, until_score=10**6, steps=0)
    assert (result.solved, mario.evaluate(CLEAR, no_video=True).clear_rate) == (False, 1)


def test_a_clear_of_the_last_release_that_met_only_a_score_is_not_called_solved(run_with_record):
    run_with_record(None)
    failing = with_noise(checkpoint.read(LATEST), 100)
    checkpoint.write(replace(failing, record=Record("score", 500)), CLEAR)
    assert mario.train().checkpoint == LATEST
    train_on(8, until="never")
    assert mario.evaluate(CLEAR, no_video=True).clear_rate == 1
    assert Path("checkpoints/replaced/mario_1_1-1", CLEAR.name).exists()


def test_another_seed_for_a_run_is_refused_and_the_ways_to_get_one_are_named():
    first = mario.train("CartPole-v1", steps=8, seed=0).checkpoint
    before = files()
    for flags in ({}, {"resume": first}):
        with pytest.raises(MarioError, match=r"seed 0, not 1.*--out.*--fresh"):
            mario.train("CartPole-v1", steps=16, seed=1, **flags)
    assert files() == before
    branch = mario.train(resume=first, out="branch", steps=16, seed=1).checkpoint
    assert [each.seed for each in checkpoint.read(branch).history] == [0, 1]


def test_resume_keeps_the_goal_unless_another_is_given():
    first = mario.train("users_tasks:Rooms-v0", steps=8, until_score=5).checkpoint
    assert mario.train(resume=first, out="a", steps=16).solved
    assert not mario.train(resume=first, out="b", steps=16, until_score=6).solved


def test_a_clear_that_cannot_be_compared_is_moved_and_not_lost(run_with_record, capsys):
    kept = run_with_record(1.0)
    train_on(8, until="never", settings={"env.skip": 3})
    assert Path("checkpoints/replaced/mario_1_1-1", CLEAR.name).read_bytes() == kept
    assert "The earlier clear is of another" in capsys.readouterr().err


def test_a_damaged_clear_stops_the_run_and_stays_as_it_is(run_with_record):
    CLEAR.write_bytes(damaged := run_with_record(1.0)[:9000])
    with pytest.raises(MarioError, match=r"_clear\.pt is cut short.*Move it away"):
        mario.train(steps=0)
    assert CLEAR.read_bytes() == damaged


@pytest.mark.parametrize("seed", range(2))
def test_a_score_that_was_met_by_luck_stays_met_until_the_goal_changes(seed):
    brief = {"every": 64, "episodes": 1, "confirming_episodes": 1}
    settings = {"evaluation": brief, "ppo": {"learning_rate": 1e-9, "rollout_steps": 32}}
    flags = {"seed": seed, "num_envs": 2, "settings": settings}
    first = mario.train("users_tasks:Lottery-v0", until_score=0.7, steps=20_000, **flags)
    assert first.solved
    before = files()
    again = mario.train("users_tasks:Lottery-v0", until_score=0.7, steps=30_000, **flags)
    assert (again.solved, again.steps, files()) == (True, first.steps, before)
    higher = mario.train("users_tasks:Lottery-v0", until_score=2, steps=first.steps + 64, **flags)
    assert (higher.solved, higher.steps) == (False, first.steps + 64)
