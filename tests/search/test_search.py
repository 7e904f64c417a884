import json
from dataclasses import replace
from pathlib import Path

import pytest

from mario import MarioError
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.search import route
from mario.search.go_explore import Search


@pytest.mark.parametrize("stage", ["1-2", "2-2", "4-4"])
def test_a_route_through_pipes_water_or_a_maze_clears_on_both_emulators(stage):
    found = Search.of(find_task(stage), Emulation(), seed=0, seconds=600).run()
    assert found.clears()
    assert found.clears("nes-py")


def test_shortening_shortens():
    def search():
        return Search.of(find_task("2-2"), Emulation(), seed=0, seconds=600)

    assert len(search().run().actions) < len(search()._explore())


def test_the_command_keeps_the_json_contract_and_one_seed_gives_one_route(run_mario):
    results = [
        json.loads(run_mario("search", "1-1", "--out", name, "--json").stdout.splitlines()[-1])
        for name in ("a.json", "b.json")
    ]
    assert results[0].keys() >= {"solved", "steps", "seconds", "route"}
    assert (results[0]["solved"], results[0]["route"]) == (True, "a.json")
    assert route.read(Path("a.json")) == route.read(Path("b.json"))


def test_out_of_time_it_says_how_far_it_got(run_mario):
    ended = run_mario("search", "8-4", "--minutes", 0.003)
    assert ended.returncode == 0
    assert "No route" in ended.stdout
    assert int(ended.stdout.split("furthest x was ")[1].split(".")[0]) > 40
    assert not list(Path("checkpoints").iterdir())


def test_version_1_opens(fixtures):
    assert route.read(fixtures / "version_1" / "mario_1_1_route.json").stage == "1-1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda good: {"actions": good.actions[:-1]}, "does not clear 1-1"),
        (lambda good: {"actions": (*good.actions, 0)}, "does not clear 1-1"),
        (lambda good: {"stage": "1-3"}, "does not clear 1-3"),
        (lambda good: {"actions": (12,)}, "from 0 to 11"),
        (lambda good: {"skip": "four"}, "Expected `int`"),
    ],
)
def test_a_route_is_checked_by_replay_when_it_is_read(fixtures, change, message):
    good = route.read(fixtures / "version_1" / "mario_1_1_route.json")
    route.write(replace(good, **change(good)), Path("bad.json"))
    with pytest.raises(MarioError, match=rf"bad\.json can't be used as a route: .*{message}"):
        route.read(Path("bad.json"))


@pytest.mark.parametrize("command", ["search 1-1 --out", "play 1-1 --record"])
def test_a_route_never_takes_the_place_of_a_policy(run_mario, shipped, command):
    Path("policy.pt").write_bytes(shipped.read_bytes())
    refused = run_mario(*command.split(), "policy.pt")
    assert (refused.returncode, "is a checkpoint's name" in refused.stderr) == (1, True)
    assert Path("policy.pt").read_bytes() == shipped.read_bytes()


def test_a_route_replaces_only_a_route(shipped):
    for content in shipped.read_bytes(), b'{"my": "notes"}', b"[1]":
        Path("mine.json").write_bytes(content)
        with pytest.raises(MarioError, match=r"mine\.json exists and is not a route"):
            route.require_room(Path("mine.json"))
    route.write(route.Route("1-1", (1,)), Path("mine.json"))
    assert route.require_room(Path("mine.json")) == Path("mine.json")
