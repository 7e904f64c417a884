import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from mario import MarioError
from mario.agent import checkpoint
from mario.agent.progress import Command
from mario.commands.compare import CompareOptions, compare
from mario.config.settings import Settings
from mario.experiments.comparison import NOISE, TOO_FEW, WORSE, judge

SCORES = {
    "bell": lambda random, shape: random.normal(size=shape),
    "long tail": lambda random, shape: random.lognormal(0, 2, shape),
    "all or nothing": lambda random, shape: random.integers(2, size=shape),
    "two peaks": lambda random, shape: 9 * random.integers(2, size=shape) + random.random(shape),
}


def share_called_different(trials):
    return np.mean([any(verdict == WORSE for verdict, _ in judge(each)) for each in trials])


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("groups", "seeds"), [(2, 3), (2, 4), (2, 5), (2, 7), (4, 5)])
def test_alike_groups_are_called_different_in_at_most_one_trial_of_ten(kind, groups, seeds):
    trials = SCORES[kind](np.random.default_rng(0), (200, groups, seeds))
    assert share_called_different(trials) <= 0.1


def test_groups_three_deviations_apart_are_nearly_always_called_different():
    trials = np.random.default_rng(0).normal([[0], [3]], size=(200, 2, 5))
    assert share_called_different(trials) >= 0.9


def test_three_seeds_are_too_few_and_an_overlap_is_noise():
    assert judge([[1, 2, 3], [101, 102, 103]])[0][0] == TOO_FEW
    assert judge([[1, 2, 3, 4], [101, 102, 103, 104]])[0][0] == WORSE
    assert judge([[1, 3, 5, 7], [2, 4, 6, 8]])[0][0] == NOISE


def made_up(folder, seed, scores, outcome="out of budget", **flags):
    """A run with a check every 100 steps."""
    (folder := Path(folder, str(seed))).mkdir(parents=True)
    flags |= {"target": "1-1", "seed": seed}
    command = Command("train", flags, "0.1.0", seed, 1, "cpu", 0, 100 * len(scores))
    stored = checkpoint.Checkpoint(Settings(seed=seed), {}, history=[command])
    checkpoint.write(stored, folder / "mario_1_1.pt")
    rows = [
        {"kind": "evaluation", "protocol": "fixed", "step": 100 * number, "mean_score": score}
        for number, score in enumerate(scores, 1)
    ]
    (folder / "mario_1_1.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + "{")
    (folder / "mario_1_1.outcome").write_text(outcome + "\n")


def compared(*folders, **flags):
    flags.setdefault("out", (Path("table.md"),))
    return compare(CompareOptions(tuple(map(Path, folders)), **flags))


def test_groups_are_scored_and_written_in_every_format(capsys):
    odd = "a|b $x^$"
    for seed, last in enumerate([1, 2, 3, 4, 1000]):
        made_up("runs/low", seed, [0, last], ppo={"clip": 0.1})
        made_up("runs/high", seed, [0, 2000 + last], preset=odd)
    made_up("runs/low", 5, [-50], "interrupted", ppo={"clip": 0.1})
    made_up("runs/replaced/old", 6, [0, 0], ppo={"clip": 0.1})
    result = compared("runs", "runs/low", out=tuple(map(Path, ("a.svg", "a.csv", "a.MD"))))
    assert "Left out runs/low/5/mario_1_1.jsonl: interrupted" in capsys.readouterr().err
    best, other = result.as_json()["groups"]
    assert (best["name"], best["score"], best["verdict"]) == (f"preset={odd}", 2003, "best")
    assert (other["name"], other["runs"], other["score"]) == ("ppo.clip=0.1", 5, 3)
    assert (other["verdict"], other["p"]) == ("worse", pytest.approx(2 / 252))
    assert 1 <= other["interval"][0] < 3 < other["interval"][1] <= 1000
    assert ElementTree.parse("a.svg").getroot().tag.endswith("svg")
    row, _ = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert (row["name"], float(row["score"])) == (best["name"], 2003)
    assert r"| preset=a\|b $x^$ | 5 " in Path("a.MD").read_text()


def test_runs_that_stop_at_their_goal_are_scored_by_their_steps():
    for seed in range(3):
        made_up("quick", seed, [0, 10], "solved", guide="none")
        made_up("slow", seed, [0, 0, 0, 0], "solved" if seed else "out of budget")
    result = compared("slow", "quick")
    groups = result.as_json()["groups"]
    assert [(each["name"], each["score"], each["solved"]) for each in groups] == [
        ("guide=none", 200, 3),
        ("default", 400, 2),
    ]
    assert "counts as 400 steps" in result.describe() and "Add seeds" in result.describe()
    area = compared("slow", "quick", by="area").as_json()["groups"][0]["score"]
    assert area == pytest.approx((0 + 5 + 10 + 10) / 4, abs=0.01)


def test_one_command_before_and_after_an_edit_is_two_groups():
    for seed in range(2):
        made_up("runs/before", seed, [1])
        made_up("runs/after", seed, [2])
    groups = compared("runs").as_json()["groups"]
    assert [(each["name"], each["runs"]) for each in groups] == [
        ("runs/after", 2),
        ("runs/before", 2),
    ]


def test_a_released_run_can_be_compared(fixtures):
    (group,) = compared(fixtures / "86dc83a" / "auto", metric="entropy").as_json()["groups"]
    assert (group["runs"], group["interval"]) == (1, [None, None]) and group["score"] > 0


@pytest.mark.parametrize(
    ("folder", "flags", "message"),
    [
        ("missing", {}, "missing is none"),
        ("runs/0", {}, "no finished run"),
        ("runs", {"metric": "evaluation/mean_scroe"}, "'evaluation_fixed/mean_score'"),
        ("runs", {"by": "steps"}, "no run stopped"),
        ("runs", {"out": (Path("plot.jpg"),)}, "Choose from: .png"),
    ],
)
def test_a_bad_comparison_is_refused(folder, flags, message):
    made_up("runs", 0, [1], "interrupted")
    made_up("runs", 1, [1])
    with pytest.raises(MarioError, match=message):
        compared(folder, **flags)
