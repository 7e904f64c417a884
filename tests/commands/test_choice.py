"""`mario eval` plays what the user meant or refuses, and says whose policy it played."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.base.intervals import wilson
from mario.commands import choice, credit, evaluate
from mario.envs.smb.targets import STAGES
from mario.evaluation.video import comment_of
from mario.recipes import finding

THREE = "runs/mario_all_1_1+1_2+1_3.pt"


@pytest.fixture
def having(shipped):
    """Makes files of these names. Only a network of a few stages is read to be chosen."""

    def make(names):
        for path in map(Path, names.split()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        if THREE in names:
            stored = checkpoint.read(shipped)
            settings = replace(stored.settings, stages=STAGES[:3])
            checkpoint.write(replace(stored, settings=settings), Path(THREE))

    return make


def chosen(command):
    """The path and the target, of `[ARGUMENT] [target=TARGET] [out=FOLDER]`."""
    words = dict(word.rpartition("=")[::2] for word in command.split())
    given = Path(words[""]) if "" in words else None
    found = choice.choose(given, words.get("target"), Path(words.get("out", "checkpoints")))
    path = found.path.as_posix()
    return path[path.find("shipped") :] if "shipped" in path else path, found.target


EACH_STAGE = " ".join(f"checkpoints/mario_{stage.replace('-', '_')}.pt" for stage in STAGES)
OWN = "checkpoints/mario_1_1.pt checkpoints/mario_1_1_clear.pt"


@pytest.mark.parametrize(
    ("files", "command", "path", "target"),
    [
        ("", "", "shipped/mario_1_1.pt", "1-1"),
        (OWN, "", "checkpoints/mario_1_1_clear.pt", None),
        # A target as the first argument, as train takes it.
        (OWN, "1-2", "shipped/mario_1_2.pt", "1-2"),
        (OWN, "1_1", "checkpoints/mario_1_1_clear.pt", "1_1"),
        ("checkpoints/cartpole_v1.pt", "CartPole-v1", "checkpoints/cartpole_v1.pt", "CartPole-v1"),
        ("runs/mario_1_2.pt", "1-2 out=runs", "runs/mario_1_2.pt", "1-2"),
        ("1-2/mario_1_2.pt", "1-2", "1-2/mario_1_2.pt", None),
        (OWN, "1-1,1-2", "checkpoints", "1-1,1-2"),
        ("", "1-1,1-2", "shipped", "1-1,1-2"),
        # A folder of runs.
        ("runs/mario_2_1.pt runs/mario_2_1_clear.pt", "runs", "runs/mario_2_1_clear.pt", None),
        ("runs/a/mario_1_1.pt runs/a/replaced/1/mario_1_1.pt", "runs", "runs/a/mario_1_1.pt", None),
        (
            "runs/a/mario_1_1.pt runs/b/mario_1_2.pt",
            "runs target=1-2",
            "runs/b/mario_1_2.pt",
            "1-2",
        ),
        (f"{THREE} runs/teachers/mario_1_1.pt", "runs", THREE, None),
        (f"{THREE} runs/teachers/mario_1_2.pt", "runs target=1-2", THREE, "1-2"),
        (THREE, "out=runs target=1-1,1-2,1-3", THREE, "1-1,1-2,1-3"),
        ("runs/mario_1_1+1_2.pt", "runs target=1-1,1-2", "runs/mario_1_1+1_2.pt", None),
        # The whole game.
        (OWN, "game", "shipped/mario_all.pt", "game"),
        (OWN, "ALL", "shipped/mario_all.pt", "all"),
        (OWN, "checkpoints target=game", "checkpoints", "game"),
        (EACH_STAGE, "game", "checkpoints", "game"),
        (f"{EACH_STAGE} checkpoints/mario_all.pt", "game", "checkpoints/mario_all.pt", "game"),
        (f"{OWN} checkpoints/mario_all.pt", "checkpoints target=all", "checkpoints", "all"),
        (
            "checkpoints/mario_game.pt checkpoints/mario_all.pt",
            "game",
            "checkpoints/mario_game.pt",
            "game",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_plays(having, files, command, path, target):
    having(files)
    assert chosen(command) == (path, target)


@pytest.mark.parametrize(
    ("files", "command", "message"),
    [
        ("runs/mario_1_1.pt", "out=rnus", "There is no folder rnus"),
        ("runs/mario_1_1.pt", "rnus", "There is no file or folder rnus"),
        ("runs/notes.md", "runs", "runs has no checkpoint"),
        ("runs/notes.md", "out=runs target=game", "runs has no checkpoint"),
        (
            "runs/0/mario_1_1.pt runs/1/mario_1_1.pt",
            "runs",
            "2 runs .* runs/0/mario_1_1.pt, runs/1",
        ),
        ("runs/0/mario_1_1.pt runs/1/mario_1_1.pt", "1-1 out=runs", "2 runs that could be meant"),
        ("runs/mario_1_2.pt runs/mario_1_3.pt", "runs", "2 runs that could be meant"),
        ("runs/mario_1_1.pt", "runs target=1-2", "no policy for 1-2.* runs/mario_1_1.pt"),
        ("runs/mario_1_1.pt", "runs target=gen:7", "no policy for gen:7"),
        (THREE, "runs target=2-1", "no policy for 2-1"),
        ("", "1-2 target=1-3", "two targets"),
        ("", "9-1", "Unknown target '9-1'"),
    ],
)
def test_what_is_refused(having, files, command, message):
    having(files)
    with pytest.raises(MarioError, match=message):
        chosen(command)


def test_a_run_that_is_passed_over_for_the_shipped_1_1_is_pointed_out(having, capsys):
    having("checkpoints/mario_1_2.pt")
    assert chosen("")[0] == "shipped/mario_1_1.pt"
    assert "name it: checkpoints/mario_1_2.pt" in capsys.readouterr().err


@pytest.fixture
def shipped_generated(shipped, monkeypatch, tmp_path):
    """A stand-in, in a folder that comes before the real shipped ones."""
    (folder := tmp_path / "shipped").mkdir()
    shutil.copy(shipped, folder / "mario_generated.pt")
    for module in choice, credit, finding:
        monkeypatch.setattr(module, "SHIPPED_FOLDERS", (folder, *module.SHIPPED_FOLDERS))
    return folder / "mario_generated.pt"


@pytest.mark.parametrize(
    "target", ["gen:7", "gen:0..199", "generated", "lost:all", "lost:1-2", "flat.txt", "levels"]
)
def test_a_level_with_no_policy_of_its_own_gets_the_one_of_generated_levels(
    having, shipped_generated, target
):
    having("checkpoints/mario_all.pt levels/notes.md")
    for path in "flat.txt", "levels/flat.txt":
        Path(path).write_text("\n".join(["-" * 30] * 12 + ["X" * 30] * 2))
    assert chosen(target) == ("shipped/mario_generated.pt", target)
    having("checkpoints/mario_generated.pt")
    assert chosen(target) == ("checkpoints/mario_generated.pt", target)


def test_a_levels_own_run_comes_first_and_the_shipped_policy_plays_the_rest(
    having, shipped_generated
):
    having("checkpoints/mario_gen_1007.pt")
    assert chosen("gen:1007")[0] == "checkpoints/mario_gen_1007.pt"
    result = mario.evaluate("gen:1008..1009", episodes=1, no_video=True)
    assert (result.checkpoint, result.shipped) == (shipped_generated, True)
    assert list(result.stage_rates) == ["gen:1008", "gen:1009"]


def test_a_file_plays_every_target_that_is_listed(shipped):
    result = mario.evaluate(shipped, target="1-2,1-3", no_video=True)
    assert (result.stage_rates, result.target) == ({"1-2": 0, "1-3": 0}, "1-2, 1-3")


def test_listed_stages_are_each_played_by_their_own_policy():
    mario.train("1-2", guide="none", steps=0)
    result = mario.evaluate("1-2,1-3", no_video=True)
    assert result.stage_rates == {"1-2": 0, "1-3": 1}
    assert result.policy == "each stage's policy in checkpoints, and the shipped ones for 1-3"


def test_the_result_says_whose_policy_played_and_how_sure_its_rate_is(run_mario):
    ended = run_mario(
        "eval", "1-2", "--protocol", "sticky", "--episodes", 8, "--no-video", "--json"
    )
    *words, last = ended.stdout.splitlines()
    result = json.loads(last)
    assert "Played 1-2 (sticky) with " in words[-1] and "(the shipped policy)" in words[-1]
    assert (result["shipped"], result["target"], result["protocol"]) == (True, "1-2", "sticky")
    assert result["interval"] == list(wilson(round(8 * result["clear_rate"]), 8))


def test_a_scores_interval_is_of_its_mean():
    mario.train("CartPole-v1", steps=0)
    result = mario.evaluate("CartPole-v1", sample=True, no_video=True)
    low, high = result.interval
    assert 1 < low < result.mean_score < high and "(your run)" in result.policy


def test_a_video_says_which_checkpoint_made_it_and_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(evaluate, "QUIET_SECONDS", 0)
    path = mario.train(steps=0, guide="none", out="private").checkpoint
    result = mario.evaluate(out="private")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    said = f"mario_1_1.pt (your run) at step 0, SHA-256 {digest}: 1-1, fixed, greedy"
    assert (comment_of(result.video), result.shipped) == (said, False)
    assert "video 100%" in capsys.readouterr().err
