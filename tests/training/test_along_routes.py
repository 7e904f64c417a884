"""The recipe for one network that has no teachers."""

import json
import zlib
from pathlib import Path

import pytest

import mario
from mario.agent import checkpoint
from mario.envs.smb.targets import STAGES
from mario.recipes.along_routes import AlongRoutesSettings, along_routes
from mario.recipes.sight import BY_EYE_COST
from mario.training.metrics import read_rows

BOTH = "1-1,4-1"
SMALL = {"network.hidden": 64, "network.blocks": 1, "practice.routes": 1, "evaluation.episodes": 1}


def train(settings=None, **flags):
    flags = {"num_envs": 16, "workers": 1, "device": "cpu"} | flags
    return mario.train(BOTH, one_network=True, settings=SMALL | (settings or {}), **flags)


def updates_of(result):
    return [row for row in read_rows(result.checkpoint.with_suffix(".jsonl")) if "entropy" in row]


def test_it_searches_once_plays_on_sketches_and_then_by_eye_and_ends_by_itself():
    first = train({"ppo.anneal_steps": 2048, "eye.sketched": 0.5}, steps=512)
    last = train()
    assert (last.start_step, last.steps, last.method) == (512, 2048, "search+ppo")
    assert last.search_steps == first.search_steps > 0
    assert last.teacher_steps == 0
    assert [row["phase"] for row in updates_of(last)] == ["sketches"] * 2 + ["pixels"] * 2
    kept = mario.evaluate(target=BOTH, episodes=1, no_video=True).checkpoint
    assert checkpoint.read(kept).record.measure == "clear_rate"


def test_the_time_left_leaves_out_the_search_that_is_over():
    first, _ = updates_of(train(steps=1024))
    # Half of the steps are left. At the whole command's speed they would take as long again.
    assert 0 < first["seconds_left"] < first["seconds"]


def test_the_time_left_allows_for_the_slower_steps_by_eye():
    before = train({"ppo.anneal_steps": 2048, "eye.sketched": 0.5}, steps=512)
    spent = checkpoint.read(before.checkpoint).counters.seconds
    _, row, *_ = updates_of(train())
    # This command has taken 512 sketched steps, and has twice as many to take by eye.
    assert row["seconds_left"] == pytest.approx(2 * BY_EYE_COST * (row["seconds"] - spent), rel=0.1)


def test_with_another_view_it_has_no_eye():
    result = train({"env.view": "tracked"}, steps=512)
    assert not checkpoint.read(result.checkpoint).settings.network.eye
    assert "sketch_error" not in updates_of(result)[0]


def test_it_can_begin_from_the_generalists_weights(shipped):
    generalist = shipped.with_name("mario_generated.pt")
    before = checkpoint.read(generalist)
    flags = {"num_envs": 16, "workers": 1, "until": "never"}
    few = {"practice.routes": 1, "evaluation.episodes": 1, "ppo.anneal_steps": 512}
    result = mario.train(BOTH, one_network=True, resume=generalist, settings=few, **flags)
    after = checkpoint.read(Path("checkpoints/mario_all_1_1+4_1.pt"))
    assert (after.settings.recipe, after.settings.network) == (
        "along-routes",
        before.settings.network,
    )
    assert result.steps == before.counters.steps + 512
    assert 0 < (after.weights["critic.weight"] - before.weights["critic.weight"]).abs().max() < 0.01


def test_a_short_seeded_run_is_as_it_was():
    """A change that moves these numbers changes what the long run gives."""
    flags = {"num_envs": 16, "workers": 1, "steps": 1536}
    # bfloat16 is used only by processors that have it, and rounds differently.
    settings = {"ppo.bfloat16": False, "evaluation.episodes": 1}
    result = mario.train(BOTH, one_network=True, settings=settings, **flags)
    routes = json.dumps(checkpoint.read(result.checkpoint).state["routes"], sort_keys=True)
    assert (result.search_steps, zlib.crc32(routes.encode())) == (55_675, 741_970_672)
    pinned = {
        "value_loss": [0.564, 0.281, 0.14],
        "gradient_norm": [52.9, 16.3, 6.78],
        "sketch_error": [261.5, 215.1, 202.5],
    }
    for name, values in pinned.items():
        assert [row[name] for row in updates_of(result)] == pytest.approx(values, rel=0.02)


def test_the_shipped_network_trains_on_and_each_check_also_plays_whole_games(
    shipped, capsys, monkeypatch
):
    monkeypatch.setattr("mario.recipes.many_stages.GAMES", 2)
    network = shipped.with_name("mario_all.pt")
    flags = {"resume": network, "num_envs": 32, "workers": 1}
    flags["settings"] = {"evaluation": {"episodes": 1}}
    steps = checkpoint.read(network).counters.steps + 1024
    mario.train("all", one_network=True, until="never", steps=steps, **flags)
    *_, stages, games = read_rows(Path("checkpoints/mario_all.jsonl"))
    assert (len(stages["stages"]), games["target"], games["episodes"]) == (32, "game", 2)
    assert stages["clear_rate"] > 0.75
    assert sum(games["lost_in"].values()) == 2 - 2 * games["clear_rate"]
    assert f"games won {games['clear_rate']:.0%}" in capsys.readouterr().err


def test_the_shipped_network_is_the_result_of_the_defaults_and_one_command(shipped, run_mario):
    network = shipped.with_name("mario_all.pt")
    stored, preset = checkpoint.read(network).settings_as(AlongRoutesSettings), along_routes(STAGES)
    for name in ("num_envs", "env", "network", "ppo", "practice", "eye"):
        assert getattr(stored, name) == getattr(preset, name)
    commands = json.loads(run_mario("info", network, "--json").stdout)["commands"]
    assert set(commands) == {"mario train all --one-network"}
