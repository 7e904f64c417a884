"""The commands on a stage of the Lost Levels."""

from pathlib import Path

import pytest

import mario
from mario.agent import checkpoint
from mario.commands.search import SearchOptions, search
from mario.nes.rom import LOST_LEVELS_SHA1


def test_a_searched_route_is_learned_and_the_run_is_found_again(caplog):
    route = search(SearchOptions("lost:1-4")).route
    result = mario.train("lost:1-4", route=route)
    assert (result.solved, result.checkpoint.name) == (True, "mario_lost_1_4_clear.pt")
    assert checkpoint.read(result.checkpoint).rom == LOST_LEVELS_SHA1
    played = mario.evaluate(target="lost:1-4", no_video=True, strip="strip.png")
    assert (played.checkpoint, played.clear_rate) == (result.checkpoint, 1)
    assert played.episodes[0].stage == "lost:1-4"
    with pytest.raises(mario.MarioError, match="a route through lost:1-4, not 1-4"):
        mario.train("1-4", route=route)
    assert "ROM" not in caplog.text


def test_the_shipped_network_plays_and_learns_it_with_no_warning(caplog, shipped):
    network = shipped.with_name("mario_all.pt")
    played = mario.evaluate(network, target="lost:1-4", episodes=1, no_video=True)
    assert played.episodes[0].target == "lost:1-4"
    steps = checkpoint.read(played.checkpoint).counters.steps + 256
    Path("one_route.toml").write_text("[practice]\nroutes = 1\n")
    options = {"config": "one_route.toml", "until": 0.8, "steps": steps, "num_envs": 8}
    tuned = mario.train("lost:1-4", resume=played.checkpoint, **options)
    assert tuned.steps > tuned.start_step
    assert checkpoint.read(tuned.checkpoint).settings.target == "lost:1-4"
    assert "ROM" not in caplog.text


def test_a_users_module_may_still_be_called_lost():
    with pytest.raises(mario.MarioError, match="The module of lost:MyEnv-v0"):
        mario.train("lost:MyEnv-v0")
