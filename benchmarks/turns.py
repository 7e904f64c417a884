"""Long contenders take turns on the machine, about a second at a time.

A shared machine's speed drifts by more within seconds than the differences that are
measured. In turns, all meet the same drift. Each is charged for its own turns alone.
"""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

from benchmarks.processes import Command

POLL = 0.02  # seconds between looks at whether a command has ended


@dataclass(frozen=True)
class Contender:
    commands: Sequence[Sequence[object]]  # Python's arguments, for processes that run together
    python: str = sys.executable
    turn: float = 1  # seconds; a short run takes less, so that it lasts as long as the others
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


def _send(action: str, commands: list[Command]) -> None:
    """`suspend`, `resume` or `kill` those that have not ended, and their workers."""
    for command in commands:
        if not command.result:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(command.pid)
                for process in (parent, *parent.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        getattr(process, action)()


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
        commands = [Command(contender.python, each, stack) for each in contender.commands]
    stack.callback(_send, "kill", commands)
    while True:
        while not (ended := all(each.ended() for each in commands)):
            if time.monotonic() - began >= contender.turn:
                break
            time.sleep(POLL)
        _send("suspend", commands)
        outcome.turns.append((began, time.monotonic()))
        if ended:
            outcome.results.extend(command.result for command in commands)
            return
        yield True
        began = time.monotonic()
        _send("resume", commands)


def in_turns(*contenders: Contender) -> list[Outcome]:
    outcomes = [Outcome([], []) for _ in contenders]
    with ExitStack() as stack:
        playing = [_turns(*pair, stack) for pair in zip(contenders, outcomes, strict=True)]
        while playing:
            playing = [each for each in playing if next(each, False)]
    return outcomes
