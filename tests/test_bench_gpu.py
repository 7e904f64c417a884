import subprocess
import sys
from pathlib import Path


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
