"""`mario train --push`: run `mario push` now and then, in a process that can't harm training."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from mario.base.console import say

EPISODES_MIDWAY = 10  # an upload in the middle of a run should not take its cores for long


class Uploader:
    def __init__(self, repository: str, minutes: float, flags: Sequence[str]) -> None:
        """It uploads every so many minutes, and gives `mario push` those flags."""
        self._arguments, self._interval = [repository, *flags], 60 * minutes
        self._process: subprocess.Popen | None = None
        self._due = time.monotonic() + self._interval

    def due(self) -> bool:
        """Whether it is time for an upload, and the last has ended. It never waits."""
        if self._process is not None and self._process.poll() is not None:
            self._report()
        return self._process is None and time.monotonic() >= self._due

    def start_midway(self, checkpoint: Path) -> None:
        self._start(checkpoint, f"--episodes={EPISODES_MIDWAY}")

    def finish(self, checkpoint: Path) -> bool:
        """Uploads the run's result, and says whether that worked."""
        self._start(checkpoint)
        return self._report()

    def close(self) -> None:
        """Gives up an upload that is under way. A commit is whole or is not made."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._output.close()
        self._process = None

    def _start(self, checkpoint: Path, *flags: str) -> None:
        command = [sys.executable, "-m", "mario", "push", str(checkpoint.resolve())]
        command += [*self._arguments, *flags]
        self._output = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._due = time.monotonic() + self._interval
        try:
            self._process = subprocess.Popen(command, stdout=self._output, stderr=self._output)
        except OSError as error:
            say(f"The upload could not start: {error.strerror}.")

    def _report(self) -> bool:
        if self._process is None:
            return False
        failed, self._process = self._process.wait(), None
        with self._output as output:
            output.seek(0)
            last_line = ["", *output.read().splitlines()][-1]
        say(
            f"The upload failed, which does not affect training. {last_line}"
            if failed
            else last_line
        )
        return not failed
