import json
import shutil
import signal
from pathlib import Path

import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.commands.train import TrainOptions
from mario.commands.train_all import train_all
from mario.training import resume, route_search, scheduler
from mario.training.budget import Budget
from mario.training.metrics import read_rows
from mario.training.runner import Runner

LATEST = Path("checkpoints/mario_1_1.pt")
SHORT_CYCLES = {
    "ppo": {"anneal_steps": 4096, "rollout_steps": 8},
    "practice": {"finish": 0.25, "routes": 3},
}


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        ({}, "search"),
        ({"target": "8-4", "until": "0.9"}, "search"),
        ({"target": "game"}, "none"),
        ({"target": "1-1,1-2"}, "none"),
        ({"preset": "classic"}, "none"),
        ({"recurrent": True}, "none"),
        ({"emulator": "nes-py"}, "none"),
        ({"algo": "q"}, "none"),
    ],
)
def test_search_is_the_default_wherever_it_can_serve(flags, chosen):
    options = TrainOptions(**flags).overrides()
    assert resume.resolve_settings(options, resume.lessons(options, None), None).guide == chosen


@pytest.mark.parametrize("stage", ["2-2", "7-4"])
def test_the_one_recipe_clears_water_and_a_maze_by_the_network_alone(stage):
    result = mario.train(stage)
    assert result.solved
    assert result.search_steps > result.steps > 0
    stored = checkpoint.read(result.checkpoint)
    checkpoint.write(checkpoint.Checkpoint(stored.settings, stored.weights), Path("bare.pt"))
    assert mario.evaluate("bare.pt", no_video=True).clear_rate == 1


def test_a_run_resumes_in_whichever_phase_it_was(monkeypatch):
    def stopped_at(steps, **flags):
        mario.train(until="never", steps=steps, tables=SHORT_CYCLES, **flags)
        return checkpoint.read(LATEST).guidance

    assert stopped_at(0).phase == "search"
    first = stopped_at(100)
    assert (first.phase, first.imitation_turns) == ("imitate", 1)
    mario.train(steps=2048, tables=SHORT_CYCLES)
    cleared = checkpoint.read(LATEST).guidance
    assert (cleared.phase, cleared.other_routes) == ("widen", [])
    wider = stopped_at(2048)
    assert len({tuple(route) for route in [wider.route, *wider.other_routes]}) == 3
    assert (wider.route, wider.search_steps) == (
        first.route,
        first.search_steps + wider.widening_steps,
    )
    monkeypatch.setattr(route_search, "Search", None)  # it must not search again
    for steps, phase in ((2048, "practise"), (4000, "finish"), (6000, "practise")):
        now = stopped_at(steps)
        assert (now.phase, now.route, now.search_steps) == (phase, wider.route, wider.search_steps)
    rows = [row for row in read_rows(LATEST.with_suffix(".jsonl")) if "kl" in row]
    rates = [row["learning_rate"] for row in rows]
    assert min(rates) < rates[-1]  # the annealing has begun again


def test_another_stage_gets_a_route_of_its_own(shipped):
    result = mario.train("1-2", resume=shipped, steps=0)
    assert checkpoint.read(shipped).guidance.route
    assert checkpoint.read(result.checkpoint).guidance.route == []


def test_a_search_that_gets_nowhere_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr(route_search, "MOST_SEARCH_STEPS", 1)
    with pytest.raises(MarioError, match=r"No route through 8-4 .* furthest x was \d{3}"):
        mario.train("8-4")


def test_a_worse_policy_does_not_replace_the_clear(shipped):
    stored, clear = checkpoint.read(shipped), Path("checkpoints/mario_1_1_clear.pt")
    stored.counters.best_rate = 2
    clear.parent.mkdir()
    checkpoint.write(stored, LATEST)
    clear.write_bytes(b"kept")
    assert not mario.train(until="never", steps=0).steps_per_second
    assert clear.read_bytes() == b"kept"
    clear.unlink()
    assert mario.train(steps=0).checkpoint == clear
    assert checkpoint.read(clear).counters.steps == stored.counters.steps


def test_a_run_that_dies_after_a_clear_remembers_the_rate_to_beat(shipped, monkeypatch):
    def die(loop):
        raise SystemExit

    LATEST.parent.mkdir()
    stored = checkpoint.read(shipped)
    stored.counters.best_rate = 0
    checkpoint.write(stored, LATEST)
    monkeypatch.setattr(Runner, "_finished", die)
    with pytest.raises(SystemExit):
        mario.train(until="0.5")
    kept = checkpoint.read(Path("checkpoints/mario_1_1_clear.pt")).counters.best_rate
    assert checkpoint.read(LATEST).counters.best_rate == kept > 0


def test_all_clears_every_stage_first_and_then_spends_where_the_table_is_worst():
    stages = ("1-1", "1-4", "3-2")
    first = train_all(TrainOptions("all", tables=SHORT_CYCLES), stages)
    assert first.solved
    assert first.describe().splitlines()[2].split()[:2] == ["1-4", "yes"]
    assert [each["cleared"] for each in first.as_json()["stages"]] == [True] * 3

    stored = checkpoint.read(LATEST)
    stored.counters.best_rate = 0.89
    checkpoint.write(stored, LATEST)
    again = scheduler.StageScheduler(stages, LATEST.parent, "0.9", Budget(4096), lambda _: range(9))
    assert again.waiting(set())[-1] == "1-1"
    second = train_all(TrainOptions("all", until="0.9", steps=4096), stages)
    assert (second.solved, second.start_step) == (False, first.steps)
    assert all(4096 <= each.steps < 4096 + 128 for each in second.stages)


def test_all_takes_up_a_copy_of_a_shipped_policy_and_does_not_trust_its_rate(shipped):
    stored = checkpoint.read(shipped)
    assert stored.counters.best_rate > 0
    LATEST.parent.mkdir()
    LATEST.write_bytes(shipped.read_bytes())
    (standing,) = train_all(TrainOptions("all", steps=0), ["1-1"]).stages
    assert (standing.steps, standing.sticky_rate) == (stored.counters.steps, 0)


def test_all_saves_on_sigterm_leaves_no_worker_and_carries_on(start_mario, run_mario, wait_for):
    process = start_mario("train", "all")
    assert "1 of 32 are cleared" in process.stderr.readline()
    process.send_signal(signal.SIGTERM)
    _, err = process.communicate(timeout=120)  # a worker that lived on would hold the pipe open
    assert (process.returncode, "Traceback" in err) == (128 + signal.SIGTERM, False)
    table = json.loads(run_mario("train", "all", "--minutes", 0, "--json").stdout)
    assert (len(table["stages"]), table["solved"]) == (32, False)
    assert any(each["solved"] for each in table["stages"])


def test_a_guided_run_of_version_1_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_1" / "guided", "run")
    stored = checkpoint.read(Path("run/mario_1_1.pt"))
    assert (stored.settings.guide, stored.guidance.phase) == ("search", "practise")
    result = mario.train(out="run", until="never", steps=stored.counters.steps + 64)
    assert checkpoint.read(Path("run/mario_1_1.pt")).guidance == stored.guidance
    assert result.steps == stored.counters.steps + 64
