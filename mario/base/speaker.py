"""Playing sound as it is made, a frame's worth at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# In seconds.
HEAD_START = 0.115  # gathered before any is played, so that a late frame leaves no gap
SHORTEST_PART = 0.055  # pygame queues only one part, which must last until the next frame has come
LONGEST_DELAY = 0.2  # beyond this, what waits is dropped, so that the sound catches up
BUFFER = 2048  # samples that the device asks for at once. With fewer, a busy machine crackles
STDERR = 2


class Speaker:
    def __init__(self, rate: int) -> None:
        """For 16-bit mono samples. Raises pygame.error if there is no audio device."""
        import pygame

        self._mixer, self._rate = pygame.mixer, rate
        with _stderr_hidden():  # ALSA prints several lines when it finds no device
            self._mixer.init(rate, size=-16, channels=1, buffer=BUFFER, allowedchanges=0)
        self._channel = self._mixer.Channel(0)
        self._waiting = np.empty(0, np.int16)

    def play(self, samples: np.ndarray) -> None:
        """Play these after the ones before. It never waits."""
        self._waiting = np.concatenate([self._waiting, samples])
        seconds = len(self._waiting) / self._rate
        enough = SHORTEST_PART if self._channel.get_busy() else HEAD_START
        if seconds > LONGEST_DELAY:
            self._waiting = samples
        elif seconds >= enough and self._channel.get_queue() is None:
            self._channel.queue(self._mixer.Sound(buffer=self._waiting.tobytes()))
            self._waiting = self._waiting[:0]

    def close(self) -> None:
        self._mixer.quit()


@contextmanager
def _stderr_hidden() -> Iterator[None]:
    """Of C libraries too, which `contextlib.redirect_stderr` does not reach."""
    kept, nowhere = os.dup(STDERR), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, STDERR)
        yield
    finally:
        os.dup2(kept, STDERR)
        os.close(kept)
        os.close(nowhere)
