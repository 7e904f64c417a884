import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import gpu


def test_the_gpu_benchmark_fills_the_cpus_column():
    command = sys.executable, "-m", "benchmarks.gpu", "table", "--small"
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "failed" not in done.stdout, done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]
    cells = {title.strip("| "): cpu for title, cpu, *_ in rows}
    assert cells["`eval --target game`"].endswith("s, won")
    speeds = [cell for title, cell in cells.items() if title.endswith(("a second", "Baselines3"))]
    assert len(speeds) == 5
    assert all(float(speed.replace(",", "")) > 0 for speed in speeds)


def test_a_row_that_fails_hides_no_other_and_fails_the_benchmark(monkeypatch, capsys):
    monkeypatch.setitem(gpu.TRAINING, "no such run", {})  # which the row's own process lacks
    with pytest.raises(SystemExit, match="These rows failed: no such run"):
        gpu.Table(small=True, rows=("no such run", "Pong to")).show()
    *_, failed, following = capsys.readouterr().out.splitlines()
    assert failed.startswith("| no such run, steps a second | failed |")
    assert following.startswith("| Pong to 20 |")
