import json
import re
import shutil
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import imageio.v2 as imageio
import pytest
from matplotlib.figure import Figure

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.agent.progress import Record
from mario.base.cores import usable_cores
from mario.commands import train_all as train_all_command
from mario.commands.train import train
from mario.commands.train_all import train_all
from mario.commands.train_options import TrainOptions
from mario.nes.rom import load_rom
from mario.recipes import guided_phases, route_search
from mario.recipes.choice import choose
from mario.recipes.guidance import GuidedSettings, route_of
from mario.recipes.guided import GUIDED_MARIO
from mario.training import scheduler
from mario.training.budget import Budget
from mario.training.metrics import read_rows

LATEST = Path("checkpoints/mario_1_1.pt")
SHORT_CYCLES = {
    "ppo": {"anneal_steps": 4096, "rollout_steps": 8},
    "practice": {"finish": 0.25, "routes": 3},
}


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        ({}, "auto"),
        ({"target": "8-4", "until": "0.9"}, "auto"),
        ({"target": "game"}, "none"),
        ({"target": "1-1,1-2"}, "none"),
        ({"preset": "classic"}, "none"),
        ({"recurrent": True}, "none"),
        ({"emulator": "nes-py"}, "auto"),
        ({"algo": "q"}, "none"),
    ],
)
def test_auto_is_the_default_wherever_it_can_serve(flags, chosen):
    options = TrainOptions(**flags).request()
    assert choose(options, None).settings().guide == chosen


@pytest.mark.parametrize("stage", ["2-2", "7-4"])
def test_the_one_recipe_clears_water_and_a_maze_by_the_network_alone(stage):
    result = mario.train(stage, guide="search")
    assert result.solved
    assert result.search_steps > result.steps > 0
    stored = checkpoint.read(result.checkpoint)
    checkpoint.write(checkpoint.Checkpoint(stored.settings, stored.weights), Path("bare.pt"))
    assert mario.evaluate("bare.pt", no_video=True).clear_rate == 1


def test_a_run_resumes_in_whichever_phase_it_was(monkeypatch):
    def progress():
        stored = checkpoint.read(LATEST)
        return SimpleNamespace(**stored.state, search_steps=stored.counters.search_steps)

    def stopped_at(steps, **flags):
        mario.train(guide="search", until="never", steps=steps, settings=SHORT_CYCLES, **flags)
        return progress()

    assert stopped_at(0).phase == "search"
    first = stopped_at(100)
    assert (first.phase, first.imitation_turns) == ("imitate", 1)
    mario.train(steps=2048, settings=SHORT_CYCLES)
    cleared = progress()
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
    assert route_of(checkpoint.read(shipped))
    assert route_of(checkpoint.read(result.checkpoint)) == []


def test_a_search_that_gets_nowhere_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr(route_search, "MOST_SEARCH_STEPS", 1)
    with pytest.raises(MarioError, match=r"No route through 8-4 .* furthest x was \d{3}"):
        mario.train("8-4", guide="search")


def test_a_resume_on_nes_py_leaves_the_guide_as_it_was(capsys):
    mario.train(guide="search", steps=0, num_envs=1)
    assert mario.train(emulator="nes-py", steps=2, minutes=0).method == "ppo"
    assert "for now this is PPO alone" in capsys.readouterr().err
    assert mario.train().search_steps > 0


def test_a_curriculum_leaves_each_stages_route_behind(shipped):
    result = mario.train("1-1,1-2", resume=shipped, steps=0)
    stored = checkpoint.read(result.checkpoint)
    assert (stored.settings.target, route_of(stored)) == ("1-2", [])


def test_the_american_rom_is_recorded_warned_of_and_gets_a_route_of_its_own(
    shipped, american_rom, caplog
):
    result = mario.train(resume=shipped, rom=american_rom, until="clear")
    assert "trained on the European ROM, and is about to play the American ROM" in caplog.text
    stored = checkpoint.read(result.checkpoint)
    assert (result.solved, stored.rom) == (True, load_rom(american_rom).sha1)
    assert route_of(stored) != route_of(checkpoint.read(shipped))
    played = mario.evaluate(rom=american_rom)
    assert played.clear_rate == 1
    assert imageio.get_reader(played.video).get_meta_data()["fps"] == 60
    mario.load(result.checkpoint)
    assert "trained on the American ROM, and is about to play the European ROM" in caplog.text


def test_by_default_ppo_clears_alone_and_a_higher_goal_carries_on_with_search(capsys):
    first = mario.train()
    assert (first.solved, first.method, first.num_envs, first.search_steps) == (True, "ppo", 8, 0)
    assert first.updates == first.steps / (8 * 64) > 0
    assert 0 <= first.sticky_rate < 0.9
    assert "PPO alone" in first.describe()
    assert "mario train 1-1 --until 0.9" in first.describe()
    assert "earch" not in capsys.readouterr().err
    assert mario.evaluate(no_video=True).clear_rate == 1

    tables = {"practice": {"routes": 1}, "ppo": {"clip": 0.1}}
    later = mario.train(until="0.9", guide="auto", steps=first.steps + 8192, settings=tables)
    assert "Search joins in" in capsys.readouterr().err
    assert (later.start_step, later.method, later.num_envs) == (first.steps, "search+ppo", 128)
    settings = checkpoint.read(LATEST).settings_as(GuidedSettings)
    assert (settings.env.protocol, settings.ppo) == ("sticky", replace(GUIDED_MARIO.ppo, clip=0.1))
    assert mario.train(guide="auto", until="0.9", steps=0).num_envs == 128


def test_search_joins_once_ppo_stops_gaining_ground_and_cloning_is_not_called_ppo(
    monkeypatch, capsys
):
    monkeypatch.setattr(guided_phases, "PATIENCE", 2048)
    result = mario.train("4-1", num_envs=8)
    assert re.search(
        r"no further than x \d+ in [\d,]+ steps. Search joins", capsys.readouterr().err
    )
    assert (result.solved, result.method, result.num_envs) == (True, "imitation", 8)
    assert result.updates > 0 < result.search_steps
    assert "by imitating a route" in result.describe()


def test_the_curve_of_a_run_that_only_imitated_has_something_to_show(monkeypatch):
    panels = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: (panels.extend(figure.axes), path.touch())
    )
    assert mario.train(guide="search").updates == 0
    assert [len(panel.lines) > 0 for panel in panels] == [True] * 4


def test_all_clears_every_stage_first_and_then_spends_where_the_table_is_worst():
    stages = ("1-1", "1-4", "3-2")
    first = train_all(TrainOptions("all", guide="search", settings=SHORT_CYCLES), train, stages)
    assert first.solved
    assert first.describe().splitlines()[2].split()[:2] == ["1-4", "yes"]
    assert [each["cleared"] for each in first.as_json()["stages"]] == [True] * 3

    clear = Path("checkpoints/mario_1_1_clear.pt")
    checkpoint.write(replace(checkpoint.read(clear), record=Record("sticky_rate", 0.89)), clear)
    again = scheduler.StageScheduler(
        stages, LATEST.parent, "0.9", lambda _: Budget(4096), lambda _: range(9)
    )
    assert again.waiting(set())[-1] == "1-1"
    second = train_all(TrainOptions("all", until="0.9", steps=4096), train, stages)
    assert (second.solved, second.start_step) == (False, first.steps)
    assert all(4096 <= each.steps < 4096 + 128 for each in second.stages)


def test_all_takes_up_a_copy_of_a_shipped_policy_and_does_not_trust_its_rate(shipped):
    stored = checkpoint.read(shipped)
    assert stored.record.value > 0
    LATEST.parent.mkdir()
    LATEST.write_bytes(shipped.read_bytes())
    (standing,) = train_all(TrainOptions("all", steps=0), train, ["1-1"]).stages
    assert (standing.steps, standing.sticky_rate) == (stored.counters.steps, 0)


def test_all_carries_on_past_its_default_budget():
    flags = {"guide": "none", "settings": {"default_steps": 64}}
    steps = [train_all(TrainOptions("all", **flags), train, ["1-3"]).steps for _ in range(2)]
    assert steps == [64, 128]


def test_all_and_search_show_the_time_left_where_it_is_known(capsys):
    mario.train("1-4", guide="search", minutes=60, steps=1)
    assert re.search(r"searching, step [\d,]+ \| left <=(1h|5\dm)", capsys.readouterr().err)
    options = TrainOptions("all", guide="none", steps=64, minutes=60, workers=1)
    train_all(options, train, ["1-3", "2-3"])
    first, last = capsys.readouterr().err.splitlines()
    assert re.search(r"At most (1h00m|5\dm\d\ds) left", first)
    assert "left" not in last


@pytest.mark.parametrize(
    ("name", "share", "gamma"), [("mario_generated.pt", 1, 0.97), ("mario_all.pt", 0.3, 0.99)]
)
def test_fine_tuning_is_bold_on_a_new_stage_and_stays_careful_on_a_practised_one(
    shipped, monkeypatch, name, share, gamma
):
    paid, practice = [], guided_phases.Practice

    def noting(*arguments, settings):
        paid.append(settings.pixel_reward)
        return practice(*arguments, settings=settings)

    monkeypatch.setattr(guided_phases, "Practice", noting)
    network = shipped.with_name(name)
    steps = checkpoint.read(network).counters.steps + 8
    flags = {"until": "never", "num_envs": 8, "settings": {"practice.routes": 1}}
    mario.train("1-4", resume=network, steps=steps, **flags)
    mario.train("1-4", steps=steps + 8, until="never")
    assert paid == [share * GUIDED_MARIO.practice.pixel_reward] * 2
    assert checkpoint.read(Path("checkpoints/mario_1_4.pt")).all_settings()["ppo"]["gamma"] == gamma


def test_all_saves_on_sigterm_leaves_no_worker_and_carries_on(start_mario, run_mario, wait_for):
    process = start_mario("train", "all", "--guide", "search")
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
    assert (stored.settings.guide, stored.state["phase"]) == ("search", "practise")
    result = mario.train(out="run", until="never", steps=stored.counters.steps + 64)
    assert checkpoint.read(Path("run/mario_1_1.pt")).state == stored.state
    assert result.steps == stored.counters.steps + 64


def test_all_opens_a_gpu_in_no_process_unless_told_to_and_then_in_one():
    def workers(device):
        options = TrainOptions("all", device=device)
        with closing(train_all_command._workers(options, train, 32, None)) as made:
            return made.size, made._train_stage.args[1].device

    assert (workers("auto"), workers("cuda")) == ((usable_cores(), "cpu"), (1, "cuda"))


def test_a_searched_route_is_learned_in_its_own_action_set_with_no_more_search(fixtures):
    path = fixtures / "1b2852b" / "mario_4_1_route.json"
    result = mario.train(route=path)
    stored = checkpoint.read(result.checkpoint)
    assert (result.solved, result.search_steps, stored.settings.target) == (True, 0, "4-1")
    assert (stored.settings.env.actions, len(route_of(stored))) == ("complex", 340)
    assert mario.train(route=path).steps == result.steps
    with pytest.raises(MarioError, match="a route through 4-1, not 1-1"):
        mario.train("1-1", route=path)
    mario.train("4-1", out="other", steps=0)
    with pytest.raises(MarioError, match=r"needs the complex actions .* this run has pipes"):
        mario.train(route=path, out="other")
