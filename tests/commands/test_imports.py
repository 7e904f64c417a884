"""No file and no learner makes a command import a module that the user has not allowed."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

import mario
from mario import MarioError, cli
from mario.agent import checkpoint
from mario.base import plugins
from mario.commands.work import WorkOptions, work

TARGET = "theirs:Theirs-v0"
THEIRS = """import gymnasium
gymnasium.register("Theirs-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=9)

def reward(step):
    return step.reward
"""


@pytest.fixture(autouse=True)
def forget(monkeypatch, tmp_path):
    """Puts the module `theirs` in reach. Calling this makes the process as a new one is."""

    def start_again():
        sys.modules.pop("theirs", None)
        monkeypatch.setattr(plugins, "given", {})
        monkeypatch.setattr(plugins, "_allowed_modules", set())

    Path("theirs.py").write_text(THEIRS)
    monkeypatch.syspath_prepend(tmp_path)
    start_again()
    yield start_again
    start_again()


@pytest.fixture
def command(monkeypatch):
    """Gives the message of a refusal, or None."""

    def run(words):
        monkeypatch.setattr(sys, "argv", ["mario", *words.split()])
        try:
            cli.main()
        except SystemExit as stop:
            return stop.code

    return run


@pytest.fixture
def their_policy(forget):
    mario.train(TARGET, steps=0, out="runs").checkpoint.rename("policy.pt")
    forget()


@pytest.mark.parametrize(
    "words",
    [
        "eval policy.pt",
        "train --resume policy.pt --steps 0",
        "train CartPole-v1 --resume policy.pt --steps 0",
        "export policy.pt",
        "push policy.pt me/run --dry-run",
    ],
)
def test_a_checkpoints_environment_is_not_imported(their_policy, command, words):
    assert "--allow-import" in command(words)
    assert "theirs" not in sys.modules


def test_load_needs_the_module_allowed_too(their_policy):
    with pytest.raises(MarioError, match="needs the environment 'theirs:Theirs-v0'"):
        mario.load("policy.pt")
    assert mario.load("policy.pt", allow_import="theirs").task.name == TARGET


@pytest.mark.parametrize(
    "words",
    [
        "eval policy.pt --allow-import theirs",
        f"eval policy.pt --target {TARGET}",
        f"eval {TARGET} --out runs",
    ],
)
def test_a_module_that_the_command_names_is_imported(their_policy, command, words):
    Path("runs/theirs_theirs_v0.pt").hardlink_to("policy.pt")
    assert command(f"{words} --no-video") is None


@pytest.mark.parametrize(
    "text",
    [
        f'target = "{TARGET}"',
        f'held-out = "1-2,{TARGET}"',
        f'[[curriculum]]\ntarget = "{TARGET}"',
        f'[[then]]\ntarget = "{TARGET}"',
        'reward = "theirs:reward"',
        'env.reward = "theirs:reward"',
        'network.encoder = "theirs:reward"',
        'callback = "theirs:reward"',
        'recipe = "theirs:reward"',
        'allow_import = "theirs"\nreward = "theirs:reward"',
    ],
)
def test_a_settings_file_imports_nothing_and_cannot_allow_itself(command, text):
    Path("run.toml").write_text(text)
    assert command("train --config run.toml --steps 0").endswith(
        "--allow-import theirs to the command."
    )
    assert "theirs" not in sys.modules and not Path("checkpoints").exists()


@pytest.mark.parametrize(
    "flags", ["--allow-import theirs", "--reward theirs:reward", "--set env.reward=theirs:reward"]
)
def test_a_settings_files_module_is_imported_once_the_command_names_it(command, flags):
    Path("run.toml").write_text('env.reward = "theirs:reward"')
    assert command(f"train --config run.toml --steps 0 --guide none {flags}") is None
    assert checkpoint.read(Path("checkpoints/mario_1_1.pt")).settings.env.reward == "theirs:reward"


def test_a_target_of_marios_with_a_colon_allows_no_module(command, shipped):
    stored = checkpoint.read(shipped)
    env = replace(stored.settings.env, wrapper="gen:wrap")
    checkpoint.write(replace(stored, settings=replace(stored.settings, env=env)), Path("policy.pt"))
    assert "--allow-import" in command("eval policy.pt --target gen:1007")


def test_a_learners_reply_imports_nothing(start_mario, address_of):
    address = address_of(start_mario("serve", TARGET, "--port", 0, "--until", "never"))
    with pytest.raises(MarioError, match="--allow-import with its module, 'theirs'"):
        work(WorkOptions(address, steps=8))
    assert "theirs" not in sys.modules
    assert work(WorkOptions(address, steps=8, allow_import="theirs")).steps >= 8
