"""Choosing a recipe, one from outside the package, and what a run asks of the machine."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_type_hints

import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.base import cores, plugins
from mario.base.meanings import meanings
from mario.commands.train_options import TrainOptions
from mario.models.threads import every_core
from mario.recipes.choice import RECIPES, choose
from mario.training import memory

EXAMPLES = Path(__file__).parents[2] / "examples"


def recipe_for(start=None, **flags):
    return choose(TrainOptions(**flags).request(start and start.settings), start)


@pytest.mark.parametrize(
    ("flags", "name", "runs_for_hours"),
    [
        ({}, "guided", False),
        ({"target": "gen:7", "until": "0.9"}, "guided", False),
        ({"guide": "none"}, "plain", False),
        ({"target": "CartPole-v1"}, "plain", False),
        ({"algo": "sarsa"}, "n-step", False),
        ({"algo": "dqn"}, "dqn", False),
        ({"algo": "dqn", "target": "generated", "preset": "classic"}, "dqn", False),
        ({"target": "lost:all"}, "many-levels", False),
        ({"target": "1-1,2-1", "one_network": True, "guide": "none"}, "many-levels", False),
        ({"target": "all", "one_network": True, "guide": "search"}, "along-routes", True),
        ({"target": "all", "one_network": True}, "along-routes", True),
        ({"target": "all", "one_network": True, "teachers": Path()}, "one-network", True),
        (
            {"target": "all", "one_network": True, "settings": {"distillation.weight": 1}},
            "one-network",
            True,
        ),
        ({"target": "generated"}, "generated", True),
    ],
)
def test_a_command_gets_one_recipe_and_a_long_one_takes_every_core(flags, name, runs_for_hours):
    recipe = recipe_for(**flags)
    assert recipe.settings().recipe == name
    assert recipe.default_workers("cpu") == (every_core() if runs_for_hours else 1)


@pytest.mark.parametrize(("guide", "name"), [(None, "guided"), ("none", "plain")])
def test_a_generalist_is_fine_tuned_by_the_new_targets_recipe(guide, name):
    small = {"network.hidden": 8, "ppo.optimizer": "adam"}
    path = mario.train("generated", steps=0, num_envs=2, workers=1, settings=small).checkpoint
    start = checkpoint.read(path)
    settings = recipe_for(start, target="1-2", guide=guide, resume=path).settings()
    assert (settings.recipe, settings.network) == (name, start.settings.network)
    assert (settings.ppo.learning_rate, settings.env.protocol) == (3e-4, "sticky")


def test_a_small_recipe_never_looks_for_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("it looked"))
    assert mario.train(steps=8).steps == 8


def test_a_recipe_from_outside_learns_resumes_and_needs_no_import_to_be_played(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    flags = {"recipe": "own_recipe:A2CRecipe", "set": ["a2c.rollout_steps=16"]}
    flags["settings"] = {"evaluation.episodes": 2, "evaluation.confirming_episodes": 4}
    first = mario.train("CartPole-v1", until_score=100, steps=50_000, **flags)
    assert (first.solved, first.method, first.updates) == (True, "a2c", 0)

    monkeypatch.setattr(plugins, "given", {})
    monkeypatch.setattr(plugins, "_allowed_modules", set())
    assert mario.evaluate(first.checkpoint, no_video=True).mean_score > 50
    flags = {"until": "never", "steps": first.steps + 128}
    with pytest.raises(MarioError, match=r"needs the recipe .* --allow-import"):
        mario.train("CartPole-v1", **flags)
    mario.train("CartPole-v1", allow_import="own_recipe", **flags)
    latest = checkpoint.read(Path("checkpoints/cartpole_v1.pt"))
    assert latest.recipe_settings["a2c"]["rollout_steps"] == 16
    assert latest.optimizer["state"][0]["step"] == latest.counters.steps / 128


@pytest.mark.parametrize("recipe", ["users_parts:Flat", "sac"])
def test_what_is_not_a_recipe_is_refused(recipe):
    with pytest.raises(MarioError, match=r"not a subclass|Unknown recipe"):
        mario.train(recipe=recipe)


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_setting_has_its_meaning(recipe):
    hints = get_type_hints(recipe.settings_type)
    tables = {name: kind for name, kind in hints.items() if is_dataclass(kind)}
    assert meanings(recipe.settings_type).keys() >= hints.keys() - tables.keys()
    for kind in tables.values():
        assert meanings(kind).keys() == {each.name for each in fields(kind)}


@pytest.mark.parametrize(
    "flags",
    [
        {"num_envs": 4096, "preset": "classic", "settings": {"ppo.rollout_steps": 4096}},
        {"preset": "classic", "settings": {"network.hidden": 4096, "env.resize": [2000, 2000]}},
        {"workers": 1024},
        {"target": "all", "workers": 32},
        {"algo": "q", "workers": 64},
    ],
)
def test_a_run_that_would_not_fit_in_memory_is_refused_before_it_starts(monkeypatch, flags):
    monkeypatch.setattr(memory, "usable_memory", lambda: 8 * 10**9)
    with pytest.raises(MarioError, match=r"needs about [\d,.]+ GB of memory, and 8.0 GB"):
        mario.train(device="cpu", **flags)
    assert not list(Path().rglob("*.pt"))


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/pod/box",
            "pod/memory.max": "1000000",
            "pod/box/memory.max": "max",
            "pod/cpu.max": "max 100000",
            "pod/box/cpu.max": "50000 100000",
        },
        {
            "own": "4:memory:/docker/box\n3:cpu,cpuacct:/docker/box",
            "memory/memory.limit_in_bytes": "1000000",
            "cpu/cpu.cfs_quota_us": "100000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ],
    ids=["cgroups 2", "cgroups 1"],
)
def test_cores_and_memory_are_counted_as_a_container_limits_them(monkeypatch, request, files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "CGROUPS", Path.cwd())
    monkeypatch.setattr(cores, "OWN_CGROUPS", Path("own"))
    cores._core_quotas.cache_clear()
    request.addfinalizer(cores._core_quotas.cache_clear)
    assert (cores.usable_cores(), cores.usable_memory()) == (1, 1_000_000)
