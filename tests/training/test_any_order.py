"""Random orders of commands in one folder lose no policy, and misname none."""

import random
from itertools import pairwise
from pathlib import Path

import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.training import goals, logger

STAGE = "1-4"  # the shortest
LATEST, CLEAR = Path("checkpoints/mario_1_4.pt"), Path("checkpoints/mario_1_4_clear.pt")
GOALS = [{}, {}, {"until": "never"}, {"until": "0.5"}, {"until_score": 20}, {"until_score": 1e6}]
QUICK = {"practice.routes": 1, "evaluation.episodes": 1, "evaluation.confirming_episodes": 4}


def files():
    return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


def clears(path):
    return path.exists() and mario.evaluate(path, protocol="fixed", no_video=True).clear_rate == 1


def weights(path):
    return b"".join(each.numpy().tobytes() for each in checkpoint.read(path).weights.values())


def draw_command(generator, shipped):
    flags = {"num_envs": 8} | generator.choice(GOALS)
    begin = generator.choice(["carry on"] * 5 + ["fresh", shipped, shipped, LATEST, CLEAR])
    source = LATEST if begin == "carry on" else begin
    so_far = checkpoint.read(source).counters.steps if begin != "fresh" and source.exists() else 0
    if begin == "fresh":
        flags["fresh"] = True
    elif begin != "carry on" and begin.exists():
        flags["resume"] = begin
    flags["steps"] = so_far + generator.choice([0, 64, 512, 512])
    flags["seed"] = generator.choice([None, None, None, 0, 1])
    flags["guide"] = generator.choice([None, None, "auto", "search", "none"])
    # One rate spoils a policy within an update, and the other leaves it as good as it was.
    flags["settings"] = QUICK | {"ppo.learning_rate": generator.choice([0.05, 1e-6])}
    return flags


def assert_record_is_true(path):
    stored = checkpoint.read(path)
    last = stored.history[-1]
    assert (last.seed, last.stop_step) == (stored.settings.seed, stored.counters.steps)
    assert all(a.stop_step == b.start_step for a, b in pairwise(stored.history))
    assert last.flags.get("seed", last.seed) == last.seed


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_commands_loses_or_misnames_a_policy(seed, shipped, monkeypatch):
    monkeypatch.setattr(goals, "SCREENING_EPISODES", 4)
    monkeypatch.setattr("mario.commands.train.QUICK_EPISODES", 1)
    monkeypatch.setattr(logger, "draw_curve", lambda *_: None)  # which would take most of the time
    generator, shipped = random.Random(seed), shipped.with_name(LATEST.name)
    for _ in range(14):
        flags, before = draw_command(generator, shipped), files()
        kept = weights(CLEAR) if CLEAR.exists() else None
        carries_on = LATEST.exists() and flags.get("resume", LATEST) == LATEST
        carries_on = carries_on and "fresh" not in flags
        goal = flags
        if "resume" in flags and not flags.keys() & {"until", "until_score"}:
            goal = next((each.flags for each in checkpoint.read(flags["resume"]).history[-1:]), {})
        try:
            result = mario.train(STAGE, **flags)
        except MarioError as error:
            assert "is a run with seed" in str(error)
            assert files() == before
            continue

        trained = result.steps > result.start_step
        if carries_on and not trained:
            assert before.items() <= files().items()
        else:
            last = checkpoint.read(LATEST).history[-1]
            assert (last.flags["steps"], last.stop_step) == (flags["steps"], result.steps)
            assert flags["seed"] in (None, last.seed)
        if kept and not carries_on:
            assert kept in map(weights, Path("checkpoints/replaced").rglob("*_clear.pt"))
        if (kept and carries_on) or CLEAR.exists() or (trained and clears(LATEST)):
            assert clears(CLEAR)
        if result.solved and "until_score" not in goal:
            assert clears(result.checkpoint)
        for path in Path("checkpoints").glob("*.pt"):
            assert_record_is_true(path)
        played = mario.evaluate(target=STAGE, no_video=True)
        assert played.checkpoint == (CLEAR if CLEAR.exists() else LATEST)
