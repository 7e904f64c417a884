"""The protocols: how much noise an episode meets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    delays: range  # the idle frames before the first action are drawn from these
    stickiness: float = 0.0  # the chance, on each frame, that the last frame's buttons stay


PROTOCOLS = {
    "fixed": Noise(range(1)),
    "delayed": Noise(range(31)),
    "sticky": Noise(range(31), stickiness=0.25),
    "no-ops": Noise(range(1, 31)),  # what the classic preset trains under
}
