"""Runs that commit 1b2852b stored. `actions.json` holds what each then played from seed 5."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch

import mario
from mario.agent import checkpoint
from mario.agent.progress import Record
from mario.search import route
from mario.training.metrics import read_rows

RUNS = ["guided", "plain", "lstm", "gaussian", "curriculum", "sarsa"]


@pytest.fixture
def released(fixtures):
    return fixtures / "1b2852b"


def leaves(tree, prefix=""):
    if not isinstance(tree, dict):
        return {prefix: tree}
    return {k: v for key, part in tree.items() for k, v in leaves(part, f"{prefix}/{key}").items()}


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_opens_with_every_setting_and_counter_intact(released, run):
    (path,) = (released / run).glob("*.pt")
    raw, read = torch.load(path, weights_only=True), checkpoint.read(path)
    assert raw["counters"].pop("best_rate") == 0  # which is now the clear's own record
    del raw["settings"]["practice"]["coaching"]  # which had no effect
    for part in ("settings", "counters", "guidance"):
        now = leaves(asdict(getattr(read, part)))
        assert {key: now.get(key) for key in leaves(raw[part])} == leaves(raw[part])


@pytest.mark.parametrize("run", [*RUNS, "shipped"])
def test_a_released_policy_takes_the_actions_that_it_took(released, shipped, run):
    expected = json.loads((released / "actions.json").read_text())[run]
    path = next((released / run).glob("*.pt"), shipped.with_name("mario_8_4.pt"))
    agent = mario.load(path, "cpu")
    env = agent.make_env(2, "sticky" if run == "shipped" else None)
    (observation, _), first = env.reset(seed=5), None
    for wanted in expected:
        actions = agent.act(observation, first)
        np.testing.assert_allclose(actions, wanted, atol=1e-3)
        observation, _, terminated, truncated, _ = env.step(actions)
        first = terminated | truncated


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_resumes_with_its_guide_optimiser_and_curve(released, run):
    shutil.copytree(released / run, "run")
    (path,) = Path("run").glob("*.pt")
    before, rows = checkpoint.read(path), list(read_rows(path.with_suffix(".jsonl")))
    result = mario.train(resume=path, out="run", until="never", steps=before.counters.steps + 192)
    after = checkpoint.read(path)
    assert (result.start_step, after.settings) == (before.counters.steps, before.settings)
    assert after.counters.steps >= before.counters.steps + 192
    assert after.guidance.route == before.guidance.route
    assert after.optimizer["state"][0]["step"] > before.optimizer["state"][0]["step"] > 0
    assert list(read_rows(path.with_suffix(".jsonl")))[: len(rows)] == rows


def test_a_released_route_still_clears_its_stage(released):
    assert route.read(released / "mario_4_1_route.json").stage == "4-1"


@pytest.mark.parametrize(
    ("run", "method"), [("guided", "search+ppo"), ("plain", "ppo"), ("sarsa", "sarsa")]
)
def test_a_released_run_is_credited_to_the_method_that_made_it(released, run, method):
    (path,) = (released / run).glob("*.pt")
    counters, rows = checkpoint.read(path).counters, read_rows(path.with_suffix(".jsonl"))
    assert (counters.method, counters.ppo_updates) == (method, sum("kl" in row for row in rows))


def test_a_released_clear_keeps_its_rate_as_its_record(shipped):
    rate = torch.load(shipped, weights_only=True)["counters"]["best_rate"]
    assert checkpoint.read(shipped).record == Record("sticky_rate", rate)


def test_the_wrappers_keep_their_released_names(shipped):
    from wrappers.frame_stack import FrameStack

    assert isinstance(mario.load(shipped).make_env().env, FrameStack)
