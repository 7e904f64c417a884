"""Runs that releases stored. Each `actions.json` holds what they then played from seed 5."""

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
from mario.recipes.guidance import route_of
from mario.search import route
from mario.training.metrics import read_rows

RUNS = [f"1b2852b/{run}" for run in ("guided", "plain", "lstm", "gaussian", "curriculum", "sarsa")]
RUNS += [f"86dc83a/{run}" for run in ("auto", "one_network", "own_parts", "record", "score")]


@pytest.fixture
def released(fixtures):
    return fixtures / "1b2852b"


def leaves(tree, prefix=""):
    if not isinstance(tree, dict):
        return {prefix: tree}
    return {k: v for key, part in tree.items() for k, v in leaves(part, f"{prefix}/{key}").items()}


def latest_in(folder):
    return min(folder.glob("*.pt"))


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_opens_with_every_setting_and_counter_intact(fixtures, run):
    for path in (fixtures / run).glob("*.pt"):
        raw, read = torch.load(path, weights_only=True), checkpoint.read(path)
        settings, progress = raw["settings"], raw["counters"] | raw["guidance"]
        assert progress.pop("best_rate", 0) == 0  # which is now the clear's own record
        del settings["workers"], settings["practice"]["coaching"]
        assert not settings.get("distillation", {}).pop("leave", False)
        assert leaves(settings).items() <= leaves(read.all_settings()).items()
        now = asdict(read.counters) | read.state | read.scoreboard
        lost = {key for key, value in progress.items() if value and now.get(key) != value}
        assert lost <= (set() if read.settings.recipe == "guided" else {"phase"})
        assert (read.record and asdict(read.record)) == raw.get("record")


@pytest.mark.parametrize("run", [*RUNS, "1b2852b/shipped"])
def test_a_released_policy_takes_the_actions_that_it_took(fixtures, shipped, run):
    folder, is_shipped = fixtures / run, run.endswith("shipped")
    expected = json.loads(folder.with_name("actions.json").read_text())[folder.name]
    path = shipped.with_name("mario_8_4.pt") if is_shipped else latest_in(folder)
    agent = mario.load(path, "cpu", allow_import="users_parts")
    env = agent.make_env(2, "sticky" if is_shipped else None)
    (observation, _), first = env.reset(seed=5), None
    for wanted in expected:
        actions = agent.act(observation, first)
        np.testing.assert_allclose(actions, wanted, atol=1e-3)
        observation, _, terminated, truncated, _ = env.step(actions)
        first = terminated | truncated


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_resumes_with_its_guide_optimiser_and_curve(fixtures, run):
    shutil.copytree(fixtures / run, "run")
    path = latest_in(Path("run"))
    before, rows = checkpoint.read(path), list(read_rows(path.with_suffix(".jsonl")))
    flags = {"until": "never", "steps": before.counters.steps + 192, "workers": 1}
    if stages := before.settings.stages:
        flags |= {"target": ",".join(stages), "one_network": True}
    result = mario.train(resume=path, out="run", allow_import="users_parts", **flags)
    after = checkpoint.read(path)
    assert result.start_step == before.counters.steps
    now, then = leaves(after.all_settings()), leaves(before.all_settings())
    assert now == {key: then.get(key, now[key]) for key in now}  # newer settings have defaults
    assert after.counters.steps >= before.counters.steps + 192
    assert route_of(after) == route_of(before)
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
