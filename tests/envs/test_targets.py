"""The names of levels and of sets, and batches that play them."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from mario.base.errors import MarioError
from mario.envs.make import each_target, find_task, find_tasks
from mario.envs.smb.sets import TEST_SEEDS, TargetSet
from mario.envs.smb.targets import LOST_STAGES, Target, file_stem, is_stage
from mario.envs.smb.vector import MarioVectorEnv
from mario.levels.generator import generate
from mario.nes.rom import LOST_LEVELS

FLAT = "\n".join(["-" * 20] * 12 + ["X" * 20] * 2)


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my levels").mkdir()
    for name in ("flat.txt", "a,b.TXT", "my levels/10.txt", "my levels/2.txt"):
        Path(name).write_text(FLAT)
    for name in ("my levels/notes.md", "my levels/._2.txt"):
        Path(name).write_text("no level")
    return tmp_path


@pytest.mark.parametrize(
    ("typed", "name", "members"),
    [
        (" GEN:007", "gen:7", ["gen:7"]),
        ("gen:7..7", "gen:7", ["gen:7"]),
        ("Lost:gen:3..4", "lost:gen:3..4", ["lost:gen:3", "lost:gen:4"]),
        ("generated", "generated", ["generated"]),
        ("lost:all", "lost:all", list(LOST_STAGES)),
        ("./flat.txt", "flat.txt", ["flat.txt"]),
        ("{folder}/flat.txt", "flat.txt", ["flat.txt"]),
        ("lost:a,b.TXT", "lost:a,b.TXT", ["lost:a,b.TXT"]),
        ("my levels", "my levels/", ["my levels/2.txt", "my levels/10.txt"]),
        ("1_1, gen:1..2", "1-1,gen:1..2", ["1-1", "gen:1", "gen:2"]),
    ],
)
def test_a_name_is_spelt_one_way_and_stands_for_its_members(drawn, typed, name, members):
    typed = typed.format(folder=drawn)
    assert TargetSet.parse(typed).name == TargetSet.parse(name).name == name
    assert ",".join(task.name for task in find_tasks(typed)) == name
    assert each_target(typed) == members
    assert is_stage(name) == (members == [name] != ["generated"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gen:", "seed from 0 up"),
        ("gen:-1", "seed from 0 up"),
        ("gen:" + "9" * 5000, "seed from 0 up"),
        ("gen:5..2", "lower seed first"),
        ("missing.txt", "missing.txt"),
        ("missing/", "not a folder with .txt files"),
        ("x" * 5000, "Unknown target"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_name_gets_its_cause(drawn, name, message):
    with pytest.raises(MarioError, match=message):
        find_task(name)


def test_a_whole_game_is_in_no_set():
    with pytest.raises(MarioError, match="stands alone"):
        MarioVectorEnv(stage="1-1,game")


def test_files_are_named_safely_and_apart():
    usual = ["gen:7", "gen:0..199", "generated", "lost:all", "lost:gen:7", "my_castle.txt"]
    stems = "gen_7", "gen_0_199", "generated", "lost_all", "lost_gen_7", "my_castle_txt"
    assert [file_stem(name) for name in usual] == [f"mario_{stem}" for stem in stems]
    odd = ["a_b.txt", "a/b.txt", "../a/b.txt", "A b.txt", "城.txt", "空.txt", "1-1/", "1-1"]
    odd += ["lost:a.txt", "lost_a.txt", "x" * 300 + ".txt", "x" * 301 + ".txt", "<$(x)>\n.txt"]
    stems = {file_stem(name) for name in odd}
    assert len(stems) == len(odd)
    assert all(re.fullmatch(r"mario_\w{1,70}", stem, re.ASCII) for stem in stems)


def test_a_generated_level_is_its_seeds_in_either_game():
    level = Target.parse("gen:7", LOST_LEVELS)
    assert (str(level), level.game) == ("lost:gen:7", LOST_LEVELS)
    assert np.array_equal(level.level.blocks, generate(7).blocks)


def levels_played(stage, size=8, steps=12):
    env = MarioVectorEnv(size, stage=stage, skip=4, view="ram", stall_frames=8)
    infos = [env.reset(seed=0)[1]] + [env.step([0] * size)[-1] for _ in range(steps)]
    return [name for info in infos[::2] for name in info["level"]]


def test_generated_has_a_new_level_each_episode_and_never_a_test_level():
    names = levels_played("generated")
    assert len(set(names)) == len(names)
    assert TargetSet.parse("generated").parts[0].seeds.start == TEST_SEEDS.stop == 1000
    assert names == levels_played("generated")


def test_a_set_may_mix_stages_levels_and_games():
    assert set(levels_played("1-2,lost:1-1,gen:0..1,lost:gen:5")) == {
        *("1-2", "lost:1-1", "gen:0", "gen:1", "lost:gen:5")
    }


def test_a_stage_in_a_set_starts_as_it_does_alone():
    env = MarioVectorEnv(12, stage="gen:1,lost:2-3,4-2", view="ram")
    memories, info = env.reset(seed=0)
    assert len(set(info["level"])) == 3
    for memory, name in zip(memories, info["level"], strict=True):
        assert np.array_equal(memory, MarioVectorEnv(stage=name, view="ram").reset()[0][0])


def test_mario_v0_takes_a_file(drawn):
    env = gymnasium.make("mario:Mario-v0", stage="flat.txt", skip=4, view="small")
    _, info = env.reset(seed=0)
    for step in range(200):
        if "end" not in info:
            *_, info = env.step(3 + step // 4 % 2)
    assert (info["level"], info["end"]) == ("flat.txt", "clear")
