"""Long contenders take turns on the machine, a few seconds at a time.

A shared machine's speed drifts by more from one minute to the next than the differences that are
measured. In turns, all meet the same drift. Each is charged for its own turns alone.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.processes import ROOT, peak_mb

POLL = 0.02  # seconds between looks at whether a command has ended


@dataclass(frozen=True)
class Contender:
    commands: Sequence[Sequence[object]]  # Python's arguments, for processes that run together
    python: str = sys.executable
    turn: float = 3  # seconds; a short run takes less, so that it lasts as long as the others
    cores: int | None = None  # that they may use. Linux only


@dataclass(frozen=True)
class Outcome:
    results: list[dict[str, Any]]  # the object on each command's last line, with its `peak_mb`
    turns: list[tuple[float, float]]  # from and to, by `time.monotonic`

    def seconds(self, began: float = 0, ended: float = float("inf")) -> float:
        """For which it ran, between those times."""
        return sum(max(min(stop, ended) - max(start, began), 0) for start, stop in self.turns)

    def speed(self) -> dict[str, Any]:
        """Of its commands together, where each ended with `report_since`."""
        rates = (each["steps"] / self.seconds(*each["between"]) for each in self.results)
        memory = sum(each["peak_mb"] for each in self.results)
        return {"steps_per_second": sum(rates), "peak_mb": memory}


class _Command:
    def __init__(self, words: list[str], stack: ExitStack) -> None:
        self._words, self.result = words, dict[str, Any]()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._out, self._log = folder / "out", folder / "log"
        with self._out.open("w") as out, self._log.open("w") as log:
            self._process = psutil.Popen(words, cwd=ROOT, stdout=out, stderr=log)
        stack.callback(self._process.wait)
        stack.callback(self.send, "kill")

    def send(self, action: str) -> None:
        """`suspend`, `resume` or `kill` it, and its workers."""
        with suppress(psutil.NoSuchProcess):
            for process in (self._process, *self._process.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    getattr(process, action)()

    def ended(self) -> bool:
        if not self.result:
            pid, status, usage = os.wait4(self._process.pid, os.WNOHANG)
            if pid:
                if status:
                    sys.exit(f"{' '.join(self._words)} failed:\n{self._log.read_text()}")
                last_line = self._out.read_text().splitlines()[-1]
                self.result = json.loads(last_line) | {"peak_mb": peak_mb(usage)}
        return bool(self.result)


@contextmanager
def _on_cores(count: int | None) -> Iterator[None]:
    """For the commands that are started inside."""
    with ExitStack() as stack:
        if count is not None:
            stack.callback(os.sched_setaffinity, 0, before := os.sched_getaffinity(0))
            os.sched_setaffinity(0, sorted(before)[:count])
        yield


def _turns(contender: Contender, outcome: Outcome, stack: ExitStack) -> Iterator[bool]:
    """Each item is one more turn, after which the contender stands still."""
    began = time.monotonic()
    with _on_cores(contender.cores):
        lines = ([contender.python, *map(str, each)] for each in contender.commands)
        commands = [_Command(words, stack) for words in lines]
    while True:
        while not (ended := all(each.ended() for each in commands)):
            if time.monotonic() - began >= contender.turn:
                break
            time.sleep(POLL)
        for command in commands:
            command.send("suspend")
        outcome.turns.append((began, time.monotonic()))
        if ended:
            outcome.results.extend(command.result for command in commands)
            return
        yield True
        began = time.monotonic()
        for command in commands:
            command.send("resume")


def in_turns(*contenders: Contender) -> list[Outcome]:
    outcomes = [Outcome([], []) for _ in contenders]
    with ExitStack() as stack:
        playing = [_turns(*pair, stack) for pair in zip(contenders, outcomes, strict=True)]
        while playing:
            playing = [each for each in playing if next(each, False)]
    return outcomes
