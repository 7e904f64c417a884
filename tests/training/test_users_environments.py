"""Environments as users write them, mistakes included."""

import subprocess
import sys
from pathlib import Path

import pytest

import mario
from mario import MarioError

FAULTY = "users_tasks:Faulty-v0"


def train(fault, **flags):
    return mario.train(FAULTY, steps=64, settings={"env": {"arguments": {"fault": fault}}}, **flags)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("infinite", "step 3 of an episode, the observation holds inf, in its part 'speed'"),
        ("shape", r"step 3 .* has shape \(3,\), where its space has \(2,\)"),
        ("range", r"step 3 .* is not in Discrete\(3\), in its part 'room'"),
        ("keys", "step 3 .* is not a dict of"),
        ("nan", "step 3 of an episode, the reward is nan"),
        ("two rewards", "step 3 .* the reward is .*, not one number"),
        ("old step", "step 3 .* four values .* terminated, truncated, info"),
        ("old reset", "step 0 .* `return observation, {}`"),
    ],
)
def test_a_mistake_is_named_with_its_environment_and_step(fault, message):
    with pytest.raises(MarioError, match=f"^In {FAULTY}, at {message}"):
        train(fault)


def test_a_mistake_in_a_worker_process_is_named_too():
    with pytest.raises(MarioError, match="the reward is nan"):
        train("nan", algo="q", workers=1)


@pytest.mark.parametrize("oddity", ["arrays of one", "nested info", "out of bounds"])
def test_what_has_one_meaning_is_taken(oddity):
    assert train(oddity).steps == 64
    assert mario.evaluate(target=FAULTY).mean_score == 3


@pytest.mark.parametrize("name", ["Recorded", "Switches"])
def test_episode_statistics_and_a_pad_of_buttons_train_and_play(name):
    result = mario.train(f"users_tasks:{name}-v0", steps=512)
    assert mario.evaluate(result.checkpoint, episodes=1, no_video=True).mean_score >= 5


def test_mario_does_not_need_the_name_wrappers():
    Path("wrappers.py").write_text("mine = True")
    script = """
import runpy, sys, types
sys.modules["wrappers"] = types.SimpleNamespace(**runpy.run_path("wrappers.py"))
import gymnasium, mario.commands.train, mario.envs.make
gymnasium.make("mario:Mario-v0").reset()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
