"""Whole runs on a GPU, held to the CPU's. Each skips where there is none."""

import math

import pytest
import torch
from torch.utils._pytree import tree_leaves

import mario
from benchmarks.processes import SHIPPED
from mario.agent import checkpoint
from mario.commands.train_options import TrainOptions
from mario.evaluation.episodes import evaluate
from mario.recipes.choice import choose


@pytest.fixture(params=["cuda", "mps"])
def gpu(request):
    if not torch.get_device_module(request.param).is_available():
        pytest.skip(f"no {request.param} device")
    return request.param


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("1-1", {"guide": "none"}),
        ("1-1", {"preset": "classic"}),
        ("1-1", {"recurrent": True}),
        ("ALE/Pong-v5", {}),
        ("Pendulum-v1", {}),
        ("users_tasks:Mixed-v0", {"recurrent": True}),
    ],
)
def test_a_run_moves_between_the_gpu_and_the_cpu(gpu, target, flags):
    updates = []
    for turn, device in enumerate([gpu, "cpu", gpu], 1):
        result = mario.train(target, steps=256 * turn, until="never", device=device, **flags)
        updates.append(checkpoint.read(result.checkpoint).optimizer["state"][0]["step"].item())
    assert updates == [updates[0] * turn for turn in (1, 2, 3)]
    assert updates[0] > 0
    stored = tree_leaves(torch.load(result.checkpoint, weights_only=True))
    assert {each.device.type for each in stored if torch.is_tensor(each)} == {"cpu"}


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("1-1", {"workers": 2, "guide": "none"}),
        ("CartPole-v1", {"algo": "dqn"}),
        ("1-1,1-4", {"one_network": True, "num_envs": 16}),
        ("1-1,1-4", {"one_network": True, "num_envs": 16, "teachers": SHIPPED}),
    ],
)
def test_other_ways_to_train_update_a_policy_on_the_gpu(gpu, target, flags):
    rows = []
    flags = {"workers": 1, "until": "never", "callback": lambda row, _: rows.append(row)} | flags
    mario.train(target, steps=4096, device=gpu, **flags)
    losses = [value for row in rows for name, value in row.items() if name.endswith("loss")]
    assert losses
    assert all(map(math.isfinite, losses))


@pytest.mark.parametrize(
    ("options", "num_envs", "device"),
    [
        (TrainOptions("generated"), 2048, "cuda"),
        (TrainOptions("generated", cluster="auto"), 512, "cpu"),
        (TrainOptions("all", one_network=True), 512, "cuda"),
        (TrainOptions("ALE/Pong-v5"), 128, "auto"),
        (TrainOptions("1-1"), 8, "cpu"),
    ],
)
def test_auto_takes_a_gpu_and_a_batch_for_it_where_those_gain(
    monkeypatch, options, num_envs, device
):
    monkeypatch.setattr("mario.training.recipe.choose_device", lambda name: torch.device("cuda"))
    recipe = choose(options.request(None), None)
    settings = recipe.settings()
    assert (settings.num_envs, recipe.device(settings)) == (num_envs, device)


def test_a_stage_that_is_cleared_on_the_gpu_is_cleared_on_the_cpu(gpu):
    result = mario.train(guide="search", device=gpu, steps=20_000)
    assert result.solved
    assert mario.evaluate(result.checkpoint, device="cpu", no_video=True).clear_rate == 1


def test_a_shipped_policy_plays_as_on_the_cpu(gpu, shipped):
    here, there = (evaluate(mario.load(shipped, each), "fixed", 1, 0) for each in ("cpu", gpu))
    assert there.clear_rate == 1
    assert there.episodes[0].fingerprint == here.episodes[0].fingerprint
