"""Progress on stderr: a live line on a terminal, a plain line now and then in a log."""

import sys
import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from mario.base.notebook import Bar, in_notebook

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BETWEEN_REDRAWS = 0.2


def say(message: str) -> None:
    with suppress(OSError):  # the terminal has closed, and a run must still get to save
        print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"


class Display:
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bar = Bar() if in_notebook() else None
        live = console.is_interactive and not self._bar
        self._live = Live(console=console, auto_refresh=False) if live else None
        self._interval = SECONDS_BETWEEN_REDRAWS if live or self._bar else SECONDS_BETWEEN_LOG_LINES
        self._due = 0.0
        self._share: float | None = None
        self._unshown: dict[str, str] = {}

    def show(self, figures: dict[str, str], share: float | None = None) -> None:
        """`share` is how much of the work is done, for a notebook's bar."""
        self._unshown, self._share = figures, share
        if time.monotonic() >= self._due:
            self._flush()

    def close(self) -> None:
        if self._unshown:
            self._flush()
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def _flush(self) -> None:
        parts = [
            Text.assemble((f"{name} ", "dim"), (value, "bold"))
            for name, value in self._unshown.items()
        ]
        line = Text(" | ").join(parts)
        if self._live:
            with suppress(OSError):
                self._live.start()
                self._live.update(line, refresh=True)
        elif self._bar:
            self._bar.show(line.plain, self._share)
        else:
            say(line.plain)
        self._unshown, self._due = {}, time.monotonic() + self._interval
