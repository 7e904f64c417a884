"""Changes to a film on its way into a video: its size, its speed, and the part that is kept."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mario.base.errors import MarioError
from mario.envs.task import Film

SMOOTH = 61  # frames a second. A film that is sped up beyond this drops frames
TIME = re.compile(r"(?:(?P<minutes>\d{1,4}):)?(?P<seconds>\d{1,6}(?:\.\d+)?)s?", re.ASCII)


@dataclass(frozen=True)
class Edit:
    scale: int | None = None  # by default, the format decides
    speed: float = 1
    start: float = 0  # these two in seconds of the film as it was
    end: float = math.inf
    mute: bool = False

    def apply(self, film: Film, track: BinaryIO | None = None) -> Film:
        """The trimmed film at its new speed. Its sound goes to `track`, still at the old speed."""
        stride = math.ceil(self.speed * film.fps / max(film.fps, SMOOTH))

        def frames() -> Iterator[np.ndarray]:
            for number, frame in enumerate(self._trimmed(film)):
                if track is not None and not self.mute:
                    track.write(film.sound().tobytes())
                if number % stride == 0:
                    yield frame

        return Film(film.fps * self.speed / stride, frames())

    def _trimmed(self, film: Film) -> Iterator[np.ndarray]:
        """At least one frame."""
        first, count = round(self.start * film.fps), 0
        for count, frame in enumerate(film.frames, 1):
            if count > first:
                yield frame
                if count + 0.5 >= self.end * film.fps:
                    return
        if count <= first:
            raise MarioError(
                f"--trim begins at {self.start:g} seconds, and the video is only "
                f"{count / film.fps:.1f} seconds long."
            )


UNEDITED = Edit()


def parse_trim(text: str | None) -> tuple[float, float]:
    """The seconds of `5..20`, `1:30..` or `..7.5`."""
    if text is None:
        return 0, math.inf
    first, dots, last = (part.strip() for part in str(text).partition(".."))
    start, end = _seconds(first) if first else 0, _seconds(last) if last else math.inf
    if not dots or start is None or end is None:
        raise MarioError(f"--trim takes seconds, such as 5..20, 1:30.. or ..10, not {text!r}.")
    if end <= start:
        raise MarioError(f"--trim must end after it begins, and {text} does not.")
    return start, end


def _seconds(text: str) -> float | None:
    found = TIME.fullmatch(text)
    return 60 * int(found["minutes"] or 0) + float(found["seconds"]) if found else None
