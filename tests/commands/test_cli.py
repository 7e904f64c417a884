import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import tyro

from mario import cli
from mario.base import extras

ROOT = Path(__file__).parents[2]


def test_train_then_eval_keeps_the_json_contract(run_mario):
    trained = run_mario("train", "1_2", "--steps", 1000, "--guide", "none", "--json")
    result = json.loads(trained.stdout)
    assert result.keys() >= {"seconds", "steps_per_second"}
    assert (result["solved"], result["start_step"], result["steps"]) == (False, 0, 1000)
    assert result["checkpoint"] == "checkpoints/mario_1_2.pt"
    assert all(
        word in trained.stderr for word in ("steps/s", "time", "left", "best x", "clear rate")
    )
    assert "\x1b" not in trained.stderr

    played = json.loads(run_mario("eval", "--target", "1-2", "--json").stdout.splitlines()[-1])
    assert played.keys() >= {"clear_rate", "mean_score", "distinct"}
    assert played["episodes"][0].keys() >= {"cleared", "end", "x", "steps", "score"}
    assert (played["checkpoint"], played["video"]) == (result["checkpoint"], "videos/mario_1_2.mp4")
    assert Path(played["video"]).stat().st_size > 1000


def test_on_a_terminal_progress_is_one_live_line():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mario", "train", "--steps", "1024", "--guide", "none"]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    shown = os.read(ours, 1 << 16)
    assert b"best x" in shown
    assert b"\x1b[2K" in shown  # erase the line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train 9-1", "1-1 to 8-4"),
        ("train ALE/Pnog-v5", "such as ALE/Pong-v5"),
        ("train gone:Task-v0", "No module named 'gone'"),
        ("train 1-1,", "Unknown target ''"),
        ("train users_tasks:Words-v0", "its observation space, Text("),
        ("train users_tasks:Chatter-v0", "its action space, Text("),
        ("train Pendulum-v1 --algo q", "needs Discrete actions"),
        ("train CartPole-v1 --algo q --recurrent", "--recurrent is for --algo ppo"),
        ("train CartPole-v1 --algo q --cluster auto", "--cluster is for --algo ppo"),
        ("train CartPole-v1 --cluster nowhere", "HOST:PORT"),
        ("train CartPole-v1 --cluster ::1:1", "IPv6 host goes in brackets"),
        ("train CartPole-v1 --guide search", "needs one stage of Mario"),
        ("train 1-1,1-2 --guide search", "needs one stage of Mario"),
        ("train --guide search --recurrent", "without --recurrent"),
        ("train --guide search --emulator nes-py", "--emulator native"),
        ("train all --resume a.pt", "--resume takes one target"),
        ("train --push ../x", "USER/REPO"),
        ("serve CartPole-v1 --host 0.0.0.0", "needs --token"),
        ("serve 1-1,1-2 --port 0", "one target"),
        ("serve --port 70000", "--port must be between"),
        ("work 127.0.0.1:8000", "must start with http://"),
        ("push gone.pt me/run --dry-run", "gone.pt can't be opened"),
        ("push a.pt me/run --out folder", "--dry-run"),
        ("eval hf://me", "USER/REPO"),
        ("eval --strip a.jpg", ".png"),
        ("train CartPole-v1 --until 0.9", "Use --until-score"),
        ("train CartPole-v1 --preset classic", "reads pixels"),
        ("train CartPole-v1,Acrobot-v1", "Lesson 2 (Acrobot-v1) has other observations"),
        ("train --until 1.5", "clear, never, or a rate"),
        ("train --until nan", "clear, never, or a rate"),
        ("train --until 90", "such as 0.9 or 90%"),
        ("train --steps 100.000", "--steps takes a whole number"),
        ("train --out run.pt", "Try --out run."),
        ("serve --out run.pt", "--out names a folder"),
        ("eval --out run.pt", "--out names a folder"),
        ("train --private", "--private is for --push"),
        ("train --teachers .", "--teachers is for --one-network"),
        ("train all --one-network --teachers gone", "gone is none"),
        ("train all --one-network --guide auto", "takes --guide search or none"),
        ("train all --one-network --guide search --teachers .", "takes no --teachers"),
        ("train all --one-network --recurrent", "without --recurrent"),
        ("train all --one-network --emulator nes-py", "--emulator native"),
        ("train 1-1,CartPole-v1 --one-network", "not CartPole-v1"),
        ("eval --target game --power big", "--power is for stages"),
        ("eval --target all --strip a.png", "draws one stage"),
        ("train --steps -1", "--steps must be between"),
        ("train --minutes nan", "--minutes must be between"),
        ("train --num-envs 0", "--num-envs must be between 1 and 4,096"),
        ("train --seed -1", "--seed must be between"),
        ("train --fresh --resume a.pt", "only one"),
        ("train --resume gone.pt", "gone.pt can't be opened"),
        ("train --out /dev/null/run", "can't be used as the run's folder"),
        ("train --rom gone.nes", "gone.nes can't be played"),
        ("train --route gone.json", "gone.json can't be opened"),
        ("train --route a.json --guide none", "Leave the guide out"),
        ("train --film a.avi", ".mp4, .gif"),
        ("play game", "one stage"),
        ("export gone.pt", "gone.pt can't be opened"),
        ("export a.pt --out a.bin", ".onnx"),
        ("search game", "one stage"),
        ("search 1-1 --out .", "is a folder"),
        ("eval gone.pt", "gone.pt can't be opened"),
        ("eval --episodes 0", "--episodes must be between"),
        ("eval --video a.avi", ".mp4, .gif"),
        ("eval --video /dev/null/a.mp4", "can't be written"),
    ],
)
def test_bad_input_gets_one_line_and_writes_no_checkpoint(monkeypatch, arguments, message):
    monkeypatch.setattr(sys, "argv", ["mario", *arguments.split()])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert message in stop.value.code
    assert "\n" not in stop.value.code
    assert not list(Path().rglob("*.pt"))


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("train CartPole-v1 --cluster 127.0.0.1:1", "cluster"),
        ("train --push me/run", "hub"),
        ("eval hf://me/run", "hub"),
        ("serve", "server"),
        ("work http://127.0.0.1:1", "server"),
        ("dashboard", "dashboard"),
        ("export a.pt", "export"),
    ],
)
def test_a_missing_extra_is_named_with_its_install_command(monkeypatch, arguments, extra):
    monkeypatch.setitem(extras.MODULES, extra, ("not_installed",))
    monkeypatch.setattr(sys, "argv", ["mario", *arguments.split()])
    with pytest.raises(SystemExit, match=rf'pip install "\.\[{extra}\]"'):
        cli.main()


def test_plain_training_needs_no_extra():
    names = [name for modules in extras.MODULES.values() for name in modules]
    without = f"import sys; sys.modules.update(dict.fromkeys({names}))"  # importing them now fails
    script = f"{without}; import mario; print(mario.train(guide='search').solved)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"


def test_version_prints_the_release():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    shown = subprocess.check_output([sys.executable, "-m", "mario", "--version"], text=True)
    assert shown == f"mario {project['version']}\n"


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mario", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "train" in shown.stdout
    assert "mario.cli" in imported
    assert "torch" not in imported


def test_trains_help_has_every_flag_in_a_group_and_examples_that_parse(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["mario", "train", "--help"])
    cli.main()
    shown = capsys.readouterr().out
    names = {each.name for each in fields(cli.Train)} - {"target", "settings"}
    assert set(re.findall(r"^  --([\w-]+)", shown, re.M)) == {n.replace("_", "-") for n in names}
    assert "when to stop:" in shown
    assert "None" not in shown
    examples = re.findall(r"^  mario train(.*?)(?:  |$)", shown, re.M)
    assert len(examples) > 3
    for example in examples:
        tyro.cli(cli.Train, args=example.split()).request()


def test_make_names_the_command_that_installs_a_compiler():
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    command = ["make", "--no-print-directory", "train", "CXX=no-such-compiler"]
    made = subprocess.run(command, capture_output=True, text=True)
    assert made.returncode != 0
    (line,) = made.stderr.splitlines()
    assert "No C++ compiler was found. Install one with: " in line
    assert not Path(".venv").exists()


@pytest.mark.parametrize(
    ("pretence", "message"),
    [
        ("sys.modules['ensurepip'] = None", "-venv python3."),
        ("sysconfig.get_path = lambda name: '/nowhere'", "-dev"),
        ("platform.mac_ver = lambda: ('15.1',); platform.machine = lambda: 'x86_64'", "Apple"),
        ("platform.mac_ver = lambda: ('13.6',); platform.machine = lambda: 'arm64'", "macOS 14"),
    ],
)
def test_make_says_in_one_line_what_the_system_lacks(pretence, message):
    shutil.copy(ROOT / "Makefile", "Makefile")
    shutil.copy(ROOT / "requirements.txt", "requirements.txt")
    Path("pyproject.toml").touch()
    Path("python.py").write_text(f"import platform, sys, sysconfig\n{pretence}\nexec(sys.argv[2])")
    command = ["make", "--no-print-directory", "train", f"PYTHON={sys.executable} python.py"]
    made = subprocess.run(command, capture_output=True, text=True)
    line, _ = made.stderr.splitlines()  # and make's own
    assert message in line
    assert not Path(".venv").exists()


def test_numbers_are_read_as_they_are_typed_and_printed(monkeypatch, capsys):
    command = "mario train --steps 0.5k --save-every 1e6 --num-envs 4 --until 90% --json"
    monkeypatch.setattr(sys, "argv", command.split())
    cli.main()
    assert json.loads(capsys.readouterr().out)["steps"] == 500
