"""Running a contender in a process of its own, and describing the machine."""

import json
import os
import platform
import resource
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


def peak_mb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run_json(*arguments: object, python: str = sys.executable) -> dict[str, Any]:
    """The object on its last line, with its `wall_seconds` and its `peak_mb` of memory."""
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        command = [python, *map(str, arguments)]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=log) as process:
            assert process.stdout is not None
            out = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()}")
    measured = {"wall_seconds": time.monotonic() - began, "peak_mb": peak_mb(usage)}
    return json.loads(out.splitlines()[-1]) | measured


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
