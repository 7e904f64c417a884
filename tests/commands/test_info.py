import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
import torch

import mario
from mario import cli
from mario.agent import checkpoint
from mario.recipes import guided_phases

ROOT = Path(__file__).parents[2]


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(command):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        cli.main()
        return capsys.readouterr().out

    return run


def assert_same_weights(first, second):
    weights = (checkpoint.read(Path(path)).weights for path in (first, second))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def assert_repeats(typed, path):
    Path("repeat.toml").write_text(typed(f"mario info {path} --toml"))
    again = mario.train(config="repeat.toml", out="empty").checkpoint
    assert_same_weights(path, again.with_name(again.name.replace("_clear", "")))


def test_the_record_has_each_command_and_typing_them_again_gives_the_same_weights(typed):
    settings = {"ppo.gamma": 0.9, "ppo.critic_learning_rate": None, "env.arguments.g": 2.0}
    mario.train("Pendulum-v1", seed=4, steps=256, num_envs=2, settings=settings)
    path = mario.train("Pendulum-v1", steps=512, until_score=-1.5).checkpoint
    facts = json.loads(typed(f"mario info {path} --json"))
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    expected = {"target": "Pendulum-v1", "seed": 4, "steps": 512, "all_steps": 512}
    assert facts.items() >= (expected | {"release": release, "workers": 1, "device": "cpu"}).items()
    assert facts["commands"][1] == "mario train Pendulum-v1 --until-score -1.5 --steps 512"
    assert facts["settings"]["ppo"]["gamma"] == 0.9
    assert "\n  ppo.gamma = 0.9\n" in typed(f"mario info {path}")
    for command in facts["commands"]:
        typed(f"{command} --out typed")
    assert_same_weights(path, f"typed/{path.name}")


def test_the_toml_repeats_a_run_that_search_joined(typed, monkeypatch):
    monkeypatch.setattr(guided_phases, "PATIENCE", 1024)
    result = mario.train("1-4", seed=2, num_envs=8, settings={"ppo.clip": 0.1})
    assert result.search_steps > 0 < result.updates
    assert_repeats(typed, result.checkpoint)


def test_the_toml_repeats_commands_that_were_cut_short_or_resumed_elsewhere(typed):
    mario.train("CartPole-v1", until="never", callback=lambda row, agent: row["step"] >= 1024)
    first = mario.train("CartPole-v1", steps=1536, settings={"ppo.clip": 0.1}).checkpoint
    path = mario.train(resume=first, out="moved", steps=2048).checkpoint
    shutil.rmtree(first.parent)
    assert_repeats(typed, path)


def test_the_toml_of_a_run_that_was_tuned_from_another_names_that_file(typed, shipped):
    steps = checkpoint.read(shipped).counters.steps + 64
    path = mario.train("1-2", resume=shipped, guide="none", num_envs=8, steps=steps).checkpoint
    assert_repeats(typed, path)


def test_an_older_file_shows_its_settings_and_imports_nothing(run_mario, fixtures, monkeypatch):
    monkeypatch.setenv("MARK_IMPORT", "imported")
    shown = run_mario("info", fixtures / "86dc83a" / "own_parts" / "mario_1_2.pt").stdout
    assert 'network.encoder = "users_parts:Flat"' in shown
    assert "recorded none" in shown
    assert not Path("imported").exists()


def test_a_run_that_began_before_there_were_records_is_not_said_to_be_repeatable(typed, fixtures):
    shutil.copytree(fixtures / "86dc83a" / "auto", "checkpoints")
    path = mario.train("1-3", steps=2056).checkpoint
    with pytest.raises(SystemExit, match="can't be repeated"):
        typed(f"mario info {path} --toml")
