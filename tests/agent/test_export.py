import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import mario
from mario import MarioError
from mario.commands.export import ExportOptions, export
from mario.envs.smb.targets import STAGES

EXAMPLE = Path(__file__).parents[2] / "examples" / "play_onnx.py"


def pytest_generate_tests(metafunc):
    if "stage" in metafunc.fixturenames:
        metafunc.parametrize(
            "stage", STAGES if metafunc.config.getoption("--every-stage") else ["8-4"]
        )


def assert_same_episode(path, *stages):
    """The example plays the exported file, in a process where torch can't be imported."""
    exported = export(ExportOptions(path, Path("policy.onnx")))
    onnx.checker.check_model(model := onnx.load("policy.onnx"))
    assert model.ir_version <= 9 and model.opset_import[0].version <= 20  # for onnxruntime 1.17
    assert b'.py", line' not in Path("policy.onnx").read_bytes()  # a path of the maker's machine
    script = f"import runpy, sys; sys.modules['torch'] = None; runpy.run_path({str(EXAMPLE)!r})"
    for stage in stages or [exported.env["stage"]]:
        (episode,) = mario.evaluate(path, target=stage, protocol="fixed", no_video=True).episodes
        said = subprocess.check_output(
            [sys.executable, "-c", script, "policy.onnx", stage], text=True
        )
        ending, actions = said.split(" by ")
        assert json.loads(actions) == episode.replay.actions
        assert ending == f"{episode.end} at x {episode.x}"
        assert len(set(episode.replay.actions)) > 1


def test_a_shipped_policy_takes_the_same_actions_in_onnxruntime(shipped, stage):
    assert_same_episode(shipped.with_name(f"mario_{stage.replace('-', '_')}.pt"))


def test_so_does_the_one_network(shipped):
    assert_same_episode(shipped.with_name("mario_all.pt"), "1-2", "7-2")


def test_so_does_the_generalist_with_its_eye(shipped):
    assert_same_episode(shipped.with_name("mario_generated.pt"), "1-1")


def test_so_does_a_policy_with_memory_and_running_statistics():
    tables = {"network": {"normalise": True, "separate_critic": True}}
    assert_same_episode(mario.train(recurrent=True, steps=4096, settings=tables).checkpoint)


def test_a_levels_folder_is_not_exported(tmp_path, monkeypatch):
    (level := tmp_path / "mine.txt").write_text("-" * 20 + "\n" + "X" * 20)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    trained = mario.train(str(level), steps=0)
    assert export(ExportOptions(trained.checkpoint, Path("policy.onnx"))).env["stage"] == "mine.txt"
    assert tmp_path.name.encode() not in Path("policy.onnx").read_bytes()


def test_a_policy_for_another_task_is_refused(fixtures):
    with pytest.raises(MarioError, match="this one plays CartPole-v1"):
        export(ExportOptions(fixtures / "1b2852b" / "lstm" / "cartpole_v1.pt"))
