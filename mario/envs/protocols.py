"""The three protocols: how much noise an episode meets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    longest_delay: int  # idle frames before the first action are drawn from 0 to this
    stickiness: float  # the chance, on each frame, that the last frame's buttons stay


PROTOCOLS = {"fixed": Noise(0, 0.0), "delayed": Noise(30, 0.0), "sticky": Noise(30, 0.25)}
