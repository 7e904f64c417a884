"""Running a contender in a process of its own, and describing the machine."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mario.base.cores import usable_cores

ROOT = Path(__file__).parent.parent
SHIPPED = ROOT / "checkpoints" / "shipped"
GENERALIST = SHIPPED / "mario_generated.pt"


def run_json(*arguments: object, python: str = sys.executable) -> dict[str, Any]:
    """The JSON object that a Python process prints last, with its memory and its times."""
    words, began = [python, *map(str, arguments)], time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(words, cwd=ROOT, stdout=out, stderr=log) as process:
            try:
                _, status, usage = os.wait4(process.pid, 0)
            finally:
                process.kill()
        seconds = time.monotonic() - began
        out.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{log.read()}")
        result = json.loads(out.read().splitlines()[-1])
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    times = {"wall_seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime}
    return result | times | {"peak_mb": peak_bytes / 1e6}


@contextmanager
def scratch_run() -> Iterator[list[str]]:
    """The start of a `mario` command that trains a new run, in a folder that is thrown away."""
    with tempfile.TemporaryDirectory() as out:
        yield ["train", "--out", out, "--json"]


def train(*arguments: object) -> dict[str, Any]:
    with scratch_run() as command:
        return run_json("-m", "mario", *command, *arguments)


def hardware() -> str:
    name, cpuinfo = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        lines = cpuinfo.read_text().splitlines()
        name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), name)
    return f"{usable_cores()} cores of {name}"
