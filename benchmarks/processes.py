"""Running a contender in a process of its own, and describing the machine."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mario.base.cores import usable_cores

ROOT = Path(__file__).parent.parent
SHIPPED = ROOT / "checkpoints" / "shipped"


class Command:
    """A Python process whose last line is a JSON object. It is killed as the stack closes."""

    def __init__(self, python: str, arguments: Sequence[object], stack: ExitStack) -> None:
        self._words, self.result = [python, *map(str, arguments)], dict[str, Any]()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._out, self._log = folder / "out", folder / "log"
        with self._out.open("w") as out, self._log.open("w") as log:
            process = subprocess.Popen(self._words, cwd=ROOT, stdout=out, stderr=log)
        stack.enter_context(process)
        stack.callback(process.kill)
        self.pid = process.pid

    def ended(self, wait: bool = False) -> bool:
        """Once it has, `result` is that object, with its `peak_mb` of memory."""
        if not self.result:
            pid, status, usage = os.wait4(self.pid, 0 if wait else os.WNOHANG)
            if pid:
                if status:
                    sys.exit(f"{' '.join(self._words)} failed:\n{self._log.read_text()}")
                peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
                last_line = self._out.read_text().splitlines()[-1]
                self.result = json.loads(last_line) | {"peak_mb": peak_bytes / 1e6}
        return bool(self.result)


def run_json(*arguments: object, python: str = sys.executable) -> dict[str, Any]:
    """A Command's result, with its `wall_seconds`."""
    with ExitStack() as stack:
        began, command = time.monotonic(), Command(python, arguments, stack)
        command.ended(wait=True)
        return command.result | {"wall_seconds": time.monotonic() - began}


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
