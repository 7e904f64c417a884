"""Ctrl-C, SIGTERM and a closed terminal stop a run at once, except in an update or a save."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

if sys.platform == "win32":
    HANG_UP = signal.SIGBREAK  # Ctrl-Break
else:
    HANG_UP = signal.SIGHUP
STOPS = (signal.SIGINT, signal.SIGTERM, HANG_UP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


class Signals:
    def __init__(self) -> None:
        self._deferring = False
        self._pending: int | None = None

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Inside, each of STOPS raises Interrupted."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        nohup = signal.getsignal(HANG_UP) == signal.SIG_IGN
        numbers = set(STOPS if on_main_thread else ()) - ({HANG_UP} if nohup else set())
        previous = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Inside, a signal waits for the block's end."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        self._stop_if_signalled()

    def heeded(self, items: Iterable[T]) -> Iterator[T]:
        """The items, until a signal has come. A library or a finaliser may swallow Interrupted."""
        for item in items:
            self._stop_if_signalled()
            yield item

    def _stop_if_signalled(self) -> None:
        if self._pending is not None:
            raise Interrupted(self._pending)

    def _receive(self, number: int, frame: object) -> None:
        if self._pending is not None:
            return  # already stopping: `make` and the terminal may each send one
        self._pending = number
        if not self._deferring:
            raise Interrupted(number)
