"""The scripts in examples/, on small budgets. They run in this process, which has torch loaded."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sb3_ppo.py 256", "256 steps, at"),
        ("sb3_batch.py 256", "256 steps, at"),
        ("cleanrl_ppo.py 256", "256 steps, at"),
        ("save_states.py", "clear at x 3161"),
        ("ram_and_tiles.py", ".......M....E...\n################"),
        ("lost_levels.py 1-4", "of lost:1-4"),
        ("own_recipe.py 256", "after training by a2c: 256 steps"),
        ("own_parts.py 512", "Cleared 0 of 1"),
    ],
)
def test_an_example_runs(command, said, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", command.split())
    runpy.run_path(str(EXAMPLES / sys.argv[0]), run_name="__main__")
    assert said in capsys.readouterr().out
