"""Paths as users type them, and files that can't be written."""

import resource
import shutil
from pathlib import Path

import gymnasium
import pytest

import mario
from mario.nes.rom import load_rom


def test_a_tilde_is_the_home_folder_wherever_a_path_is_taken(monkeypatch, tmp_path):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    shutil.copy(load_rom().path, home / "game.nes")
    (home / "run.toml").write_text('out = "~/runs"\nrom = "~/game.nes"\n')

    trained = mario.train(config="~/run.toml", steps=0)
    assert trained.checkpoint == home / "runs" / "mario_1_1.pt"
    assert mario.evaluate("~/runs", video="~/a.gif").video == home / "a.gif"
    mario.load("~/runs/mario_1_1.pt", rom="~/game.nes").make_env()
    gymnasium.make("Mario-v0", rom="~/game.nes")
    assert not Path("~").exists()


@pytest.mark.parametrize(
    ("command", "file"),
    [("search 1-1 --out", "route.json"), ("eval --no-video --strip", "strip.png")],
)
def test_a_full_disk_names_the_file(run_mario, command, file):
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    failed = run_mario(*command.split(), file, preexec_fn=shrink_disk)
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1] == f"{file} can't be written: File too large."
