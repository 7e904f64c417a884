"""A user's best policy is never replaced by a worse one."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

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
            replace(checkpoint.read(shipped), record=Record("sticky_rate", rate)), CLEAR
        )
        return CLEAR.read_bytes()

    return make


@pytest.mark.parametrize("until", ["clear", "0.5"])
def test_a_lower_goal_is_met_and_leaves_the_better_clear(run_with_record, until):
    kept = run_with_record(1.0)
    result = mario.train(until=until, steps=0)
    assert (result.solved, result.checkpoint, result.sticky_rate) == (True, CLEAR, 1)
    assert CLEAR.read_bytes() == kept


def test_a_better_policy_replaces_it_and_its_rate_is_stored_there_alone(run_with_record):
    run_with_record(0.1)
    result = mario.train(until="0.5", steps=0)
    assert checkpoint.read(CLEAR).record == Record("sticky_rate", result.sticky_rate)
    assert result.sticky_rate > 0.8
    assert checkpoint.read(LATEST).record is None


def test_a_lower_score_leaves_the_better_clear_too():
    clear = mario.train("users_tasks:Rooms-v0", steps=8, until_score=5).checkpoint
    checkpoint.write(replace(checkpoint.read(clear), record=Record("score", 9)), clear)
    kept = clear.read_bytes()
    assert mario.train("users_tasks:Rooms-v0", steps=16, until_score=1).solved
    assert clear.read_bytes() == kept


def test_a_clear_that_cannot_be_compared_is_moved_and_not_lost(run_with_record, capsys):
    kept = run_with_record(1.0)
    mario.train(steps=0, tables={"env": {"skip": 3}})
    assert Path("checkpoints/replaced/mario_1_1-1", CLEAR.name).read_bytes() == kept
    assert "The earlier clear is of another" in capsys.readouterr().err


def test_a_damaged_clear_stops_the_run_and_stays_as_it_is(run_with_record):
    CLEAR.write_bytes(damaged := run_with_record(1.0)[:9000])
    with pytest.raises(MarioError, match=r"_clear\.pt is cut short.*Move it away"):
        mario.train(steps=0)
    assert CLEAR.read_bytes() == damaged
