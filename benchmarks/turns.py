"""Long contenders take turns on the machine, about a second at a time.

A shared machine's speed drifts by more within seconds than the differences that are
measured. In turns, all meet the same drift. Each is charged for its own turns alone.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil

from benchmarks.processes import Command

POLL = 0.02  # seconds between looks at whether a command has ended


@dataclass(frozen=True)
class Contender:
    commands: Sequence[Sequence[object]]  # Python's arguments, for processes that run together
    python: str = sys.executable
    turn: float = 1  # seconds; a short run takes less, so that it lasts as long as the others
    cores: int | None = None  # that they may use at a time. Linux only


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


def _send(action: Callable[[psutil.Process], object], commands: list[Command]) -> None:
    """Do it to those that have not ended, and to their workers."""
    for command in commands:
        if not command.result:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(command.pid)
                for process in (parent, *parent.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        action(process)


def _cores(count: int, turn: int) -> list[int]:
    """The next ones in each turn, since one core may be slower than another for a whole run."""
    every = sorted(os.sched_getaffinity(0))
    return [every[(turn + each) % len(every)] for each in range(count)]


def _move(cores: list[int], process: psutil.Process) -> None:
    for thread in process.threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


def _turns(contender: Contender, outcome: Outcome, stack: ExitStack) -> Iterator[bool]:
    """Each item is one more turn, after which the contender stands still."""
    began = time.monotonic()
    with ExitStack() as starting:
        if contender.cores:  # which the commands inherit
            starting.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, _cores(contender.cores, 0))
        commands = [Command(contender.python, each, stack) for each in contender.commands]
    stack.callback(_send, psutil.Process.kill, commands)
    while True:
        while not (ended := all(each.ended() for each in commands)):
            if time.monotonic() - began >= contender.turn:
                break
            time.sleep(POLL)
        _send(psutil.Process.suspend, commands)
        outcome.turns.append((began, time.monotonic()))
        if ended:
            outcome.results.extend(command.result for command in commands)
            return
        yield True
        if contender.cores:
            _send(partial(_move, _cores(contender.cores, len(outcome.turns))), commands)
        began = time.monotonic()
        _send(psutil.Process.resume, commands)


def in_turns(*contenders: Contender) -> list[Outcome]:
    outcomes = [Outcome([], []) for _ in contenders]
    with ExitStack() as stack:
        playing = [_turns(*pair, stack) for pair in zip(contenders, outcomes, strict=True)]
        while playing:
            playing = [each for each in playing if next(each, False)]
    return outcomes
