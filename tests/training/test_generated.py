"""The recipe for generated levels."""

import json
from functools import partial
from itertools import islice

import pytest

import mario
from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.evaluation.films import film_of
from mario.levels.generator import outline
from mario.recipes import generated
from mario.recipes.generated import GENERATED

SMALL = {"network.hidden": 64, "network.blocks": 0}
# With these, seeds 0 and 1 clear 7 and 27 of 384 episodes of the easiest overworld test levels.
QUICK = {
    "ppo.learning_rate": 3e-3,
    "ppo.minibatch": 512,
    "eye.examples": 1 / 16,
    "eye.sketched": 0.98,
    "ppo.gamma": 0.95,
    "ppo.entropy_weight": 0.005,
    "ppo.anneal_steps": 307_200,
    "levels.drills": 0,
    "levels.lost_physics": 0,
    "levels.pixel_reward": 0.005,
}


def rows_of(result, kind):
    lines = result.checkpoint.with_suffix(".jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if row["kind"] == kind]


@pytest.fixture
def few_test_levels(monkeypatch):
    monkeypatch.setattr(generated, "TEST_LEVELS", ("gen:0..3",))


def test_the_network_and_its_run_keep_to_their_stated_limits():
    assert sum(each.numel() for each in Agent(GENERATED).policy.parameters()) <= 3_000_000
    assert GENERATED.ppo.anneal_steps <= 300_000_000


def test_a_short_run_raises_the_rate_on_levels_that_it_never_saw(few_test_levels):
    outlines = {f"gen:{seed}": outline(seed) for seed in range(1000)}
    easy = [
        name for name, (theme, hard) in outlines.items() if theme == "overworld" and hard < 0.18
    ]
    play = partial(mario.evaluate, target=",".join(easy), episodes=12, no_video=True)
    flags = {"num_envs": 96, "workers": 1, "device": "cpu", "settings": SMALL | QUICK}
    before = play(mario.train("generated", steps=64, **flags).checkpoint)
    result = mario.train("generated", **flags)
    last = rows_of(result, "evaluation")[-1]
    assert (result.solved, result.steps, last["episodes"]) == (False, 307_200, 4)
    after = play(result.checkpoint)
    assert after.clear_rate > before.clear_rate
    assert sum(each.x for each in after.episodes) > 2 * sum(each.x for each in before.episodes)
    updates = rows_of(result, "update")
    assert [updates[0]["phase"], updates[-1]["phase"]] == ["sketches", "pixels"]
    assert updates[-1]["sketch_error"] < updates[1]["sketch_error"] / 3
    assert result.checkpoint.name == "mario_generated.pt"


def test_workers_share_out_one_batch(few_test_levels):
    result = mario.train(
        "generated", steps=512, num_envs=8, workers=2, device="cpu", settings=SMALL
    )
    assert [row["step"] for row in rows_of(result, "update")] == [256, 512]


def test_it_is_fine_tuned_on_a_stage_with_its_own_network_and_view(few_test_levels):
    first = mario.train("generated", steps=64, num_envs=2, workers=1, device="cpu", settings=SMALL)
    result = mario.train("1-1", resume=first.checkpoint, guide="search", steps=128, num_envs=2)
    before, after = (checkpoint.read(each.checkpoint).settings for each in (first, result))
    assert (after.recipe, after.env.view, after.network) == ("guided", "wide", before.network)


def test_without_an_eye_it_learns_from_pixels_throughout(few_test_levels):
    settings = SMALL | {"network.eye": False}
    result = mario.train("generated", steps=64, num_envs=2, workers=1, settings=settings)
    (row,) = rows_of(result, "update")
    assert (row["phase"], "sketch_error" in row) == ("pixels", False)


def test_no_other_recipe_begins_an_eye_that_it_could_not_train():
    with pytest.raises(mario.MarioError, match=r"can't train a new network\.eye"):
        mario.train("1-1", settings={"network.eye": True, "env.view": "wide"})


@pytest.mark.parametrize("flags", [{"guide": "search"}, {"until_score": 5}, {"preset": "classic"}])
def test_a_flag_that_it_would_ignore_is_refused(flags):
    with pytest.raises(mario.MarioError, match="generated levels can't follow --"):
        mario.train("generated", **flags)


def test_the_shipped_network_plays_a_level_of_text_and_shows_what_it_sees(shipped):
    level = shipped.parents[2] / "examples" / "grove.txt"
    agent = mario.load(shipped.with_name("mario_generated.pt")).on(str(level))
    assert agent.settings.network == GENERATED.network
    assert mario.evaluate(target=str(level), episodes=16, no_video=True).clear_rate > 0
    later = islice(film_of(agent, agent.env_settings(None), 0, with_overlay=True).frames, 400, None)
    seen = next(later)[338:470, -160:-28].astype(int)
    assert (seen[..., 0] - seen[..., 2]).max() > 100  # in colour
