"""What the dashboard makes of files, with no browser."""

import json
import shutil
from pathlib import Path

import numpy as np

from mario.web.contents import Dashboard
from mario.web.runs import Runs


def line(step, **figures):
    return json.dumps({"version": 1, "kind": "update", "step": step} | figures) + "\n"


def test_a_half_written_line_waits_and_a_resume_drops_what_it_dropped():
    def points():
        return np.transpose(runs.refresh()[0].series.line("kl")).tolist()

    path, runs = Path("a.jsonl"), Runs(Path())
    damaged = "junk\n[]\n" + line(2, kl="x") + line(-1, kl=1) + line(2, kl=1, episodes="x")
    path.write_text(line(1, kl=1) + damaged + line(3, kl=3)[:20])
    assert points() == [[1, 1]]
    with path.open("a") as metrics:
        metrics.write(line(3, kl=3)[20:])
    assert points() == [[1, 1], [3, 3]]
    path.write_text(line(1, kl=1) + "".join(line(step, kl=0) for step in range(2, 9)))
    assert points() == [[1, 1], *([step, 0] for step in range(2, 9))]


def test_ends_on_a_level_whose_file_has_gone_are_drawn_without_it():
    Path("a.jsonl").write_text(line(1, ends=[300], target="gone.txt"))
    drawn = Dashboard(Path(), Path()).contents().panels["ends"]
    assert ("near x" in drawn, "<image" in drawn) == (True, False)


def test_every_released_run_is_shown_and_another_programs_file_is_not(fixtures):
    shutil.copytree(fixtures, "runs")
    names = {path.relative_to("runs").with_suffix("") for path in Path("runs").rglob("*.jsonl")}
    Path("runs/words.jsonl").write_text('{"text": "hello"}\n')
    dashboard = Dashboard(Path("runs"), Path("videos"))
    assert {run.name for run in dashboard.runs.refresh()} == set(map(str, names))
    charts = dashboard.contents(list(map(str, names)), with_others=True).panels["curves"]
    assert all(f"{name}</span>" in charts for name in names)
    assert "nan" not in charts
