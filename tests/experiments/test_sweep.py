import json
import math
import os
import shutil
from pathlib import Path

import psutil
import pytest

from mario import MarioError
from mario.agent import checkpoint
from mario.base import plugins
from mario.commands.compare import CompareOptions, compare
from mario.commands.sweep import sweep
from mario.commands.sweep_options import SweepOptions
from mario.experiments import trials, variations

TINY = {"target": "CartPole-v1", "steps": 512, "workers": 1, "out": "runs"}


def swept(**flags):
    return sweep(SweepOptions.whole(TINY | flags))


def test_a_killed_sweep_carries_on_and_repeats_no_finished_run(start_mario, wait_for):
    flags = {"seeds": (0, 1), "vary": ("ppo.clip=0.1,0.2",), "steps": 2048}
    words = "sweep CartPole-v1 --seeds 0 1 --vary ppo.clip=0.1,0.2 --steps 2048 --workers 1"
    process = start_mario(*words.split(), "--out", "runs")
    second = Path("runs/ppo.clip=0.2/seed-0/cartpole_v1.jsonl")
    wait_for(lambda: second.exists() and second.stat().st_size, process)
    children = psutil.Process(process.pid).children()
    process.kill()
    assert "1 of 4: runs/ppo.clip=0.1/seed-0: out of budget" in process.communicate(timeout=60)[1]
    assert children  # which held its pipes open, and so have ended too
    first = {path: path.stat().st_mtime_ns for path in Path("runs/ppo.clip=0.1/seed-0").iterdir()}

    runs = swept(**flags).as_json()["runs"]
    assert (runs[0]["trained"], runs[-1]["trained"]) == (False, True)
    assert first == {path: path.stat().st_mtime_ns for path in first}
    for run in runs:
        stored = checkpoint.read(run["folder"] / "cartpole_v1.pt")
        assert (stored.counters.steps, stored.settings.seed) == (2048, run["seed"])
        assert str(stored.recipe_settings["ppo"]["clip"]) == run["values"]["ppo.clip"]
    assert not any(run["trained"] for run in swept(**flags).as_json()["runs"])

    groups = compare(CompareOptions((Path("runs"),))).as_json()["groups"]
    assert {each["name"]: each["runs"] for each in groups} == {"ppo.clip=0.1": 2, "ppo.clip=0.2": 2}
    assert Path("runs/compare.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(MarioError, match="holds a run of another command: mario train CartPole"):
        swept(**flags, set=("ppo.epochs=1",))


def test_a_run_that_fails_or_dies_does_not_stop_the_others_and_fresh_keeps_the_old():
    good = Path("runs", variations.folder_name({"env.arguments": "{pay=1.0}"}))
    (good / "seed-0").mkdir(parents=True)
    (good / "seed-0" / "notes.txt").write_text("mine")
    values = f"{{crash_in_child_of={os.getpid()}}},{{pay=nan}},{{pay=1.0}}"
    flags = {"target": "users_tasks:Rooms-v0", "seeds": (0,), "fresh": True}
    result = swept(**flags, vary=(f"env.arguments={values}",))
    died, raised, fine = (run["failure"] for run in result.as_json()["runs"])
    assert "process died" in died and "reward" in raised and fine is None
    assert result.failed and "1 of 3 runs are finished" in result.describe()
    assert "The budget ran out" in (good / "seed-0" / "log.txt").read_text()
    assert Path("runs/replaced/sweep-1", good.name, "seed-0/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"vary": ("ppo.clpi=0.1,0.2",)}, "nearest valid one is 'ppo.clip'"),
        ({"vary": ("ppo.gamma=0.9,1.5",)}, "--vary ppo.gamma=1.5: bad value"),
        ({"vary": ("ppo.clip=0.1,",)}, "no space after a comma"),
        ({"vary": ("ppo.clip=0,1,0,2",)}, "without commas"),
        ({"vary": ("ppo.anneal_steps=100,000",)}, "without commas"),
        ({"vary": ("ppo.clip=0.1", "ppo.clip=0.2")}, "twice"),
        ({"vary": ("ppo.clip=0.1..0.3",)}, "needs --trials"),
        ({"vary": ("ppo.clip=0.3..0.1",), "trials": 2}, "from a lower number"),
        ({"vary": ("ppo.gamma=0.5..2",), "trials": 2}, "bad value"),
        ({"vary": ("ppo.clip=0.1..0.3",), "trials": 2, "steps": None}, "--steps"),
        ({"vary": ("seed=1,2",)}, "--seeds"),
        ({"vary": ("algo=ppo,q",), "algo": "q"}, "both sets and varies algo"),
        ({"vary": ("ppo.clip=0.1,0.2",), "set": ("ppo.clip=0.3",)}, "both sets and varies"),
        ({"vary": ("ppo.epochs=1,2",), "seeds": tuple(range(5001))}, "at most 10,000"),
        ({"seeds": (-1,)}, "--seeds must be between"),
        ({"target": "all"}, "--vary target="),
        ({"film": "a.gif"}, "not for a sweep"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(flags, message):
    with pytest.raises(MarioError, match=message):
        swept(**flags)
    assert not Path("runs").exists()


def test_flags_can_be_varied_and_a_settings_file_can_hold_the_sweep(monkeypatch):
    Path("sweep.toml").write_text(
        'seeds = [7]\nvary = ["algo=ppo,q", "num-envs=2,4"]\nalgo = "sarsa"'
    )
    options = SweepOptions.whole(TINY | {"config": "sweep.toml", "dry_run": True})
    assert sweep(options).as_json()["planned"][-1] == "runs/algo=q,num_envs=4/seed-7"
    run = options.training({"algo": "q", "num_envs": "4"})
    assert (run.algo, run.num_envs, run.workers, run.dry_run) == ("q", 4, 1, False)

    monkeypatch.setattr(plugins, "_allowed_modules", set())
    Path("sweep.toml").write_text('vary = ["network.encoder=none,theirs:Encoder"]')
    with pytest.raises(MarioError, match="--allow-import theirs"):
        swept(config="sweep.toml")


def test_values_split_only_at_commas_outside_brackets_and_quotes():
    (sizes, targets) = variations.parse(
        ["env.resize=[84,84], [42,42]", 'target="1-1,1-2",gen:0..9']
    )
    assert sizes.values == ("[84,84]", "[42,42]")
    assert targets.values == ('"1-1,1-2"', "gen:0..9")


def test_a_folders_name_stays_in_the_sweep_and_apart_from_the_others():
    values = ["../..", "a/b", "a:b", "a_b", "x" * 300, "x" * 301]
    names = {variations.folder_name({"target": value}) for value in values}
    assert len(names) == len(values)
    assert all(Path(name).name == name and len(name) < 255 for name in names)


def searched(count, stop_after=None, search=None):
    """Real Optuna, on made-up scores that peak at a learning rate of 0.001."""
    varied = variations.parse(["rate=1e-6..1", "epochs=1..4", "algo=ppo,q"])
    jobs = []

    def score(folders, step):
        return -abs(math.log10(float(jobs[-1].values["rate"])) + 3)

    space = trials.space_of(varied, ["epochs"])
    plan = trials.Trials(Path(), space, count, (0,), range(800), search or {}, score)
    while len(jobs) != stop_after and (job := plan.next_job()):
        jobs.append(job)
        plan.record(job, None)
    return plan, jobs


def test_trials_prune_poor_values_and_close_in_on_the_best():
    plan, jobs = searched(25)
    assert [job.steps for job in jobs[:5]] == [100, 200, 400, 800, 100]
    pruned = [each.scores for each in plan.trials if each.state == "pruned"]
    assert len(pruned) >= 5 and len(jobs) == 100 - 3 * len(pruned)
    assert max(each.scores[-1] for each in plan.trials if each.state == "complete") > -0.15
    assert {each.values["epochs"] for each in plan.trials} <= {"1", "2", "3", "4"}


def test_a_stopped_search_takes_up_its_trial_where_it_was_and_refuses_another_search():
    _, before = searched(3, stop_after=6)
    plan, after = searched(3)
    assert [job.steps for job in after] == [400, 800, 100, 200, 400, 800]
    assert after[0].values == before[-1].values
    assert len({each.values["rate"] for each in plan.trials}) == 3
    assert searched(3)[1] == []
    with pytest.raises(MarioError, match="a search with another steps"):
        searched(3, search={"steps": 5})


SEARCH = {"vary": ("ppo.learning_rate=1e-4..1e-2", "ppo.epochs=1..2"), "steps": 1024, "seeds": (3,)}


def test_a_stored_search_carries_on_and_trains_its_next_trial_in_parts(fixtures):
    Path("runs").mkdir()
    shutil.copy(fixtures / "trials-1.json", "runs/trials.json")
    (earlier,) = json.loads(Path("runs/trials.json").read_text())["trials"]
    result = swept(**SEARCH, trials=2).as_json()
    first, second = result["trials"]
    assert first["score"] == earlier["scores"][-1] and not first["folder"].exists()
    assert result["best"]["score"] == max(first["score"], second["score"])
    stored = checkpoint.read(second["folder"] / "seed-3" / "cartpole_v1.pt")
    assert [each.stop_step for each in stored.history] == [128, 256, 512, 1024]
    assert stored.recipe_settings["ppo"]["epochs"] == int(second["values"]["ppo.epochs"])
