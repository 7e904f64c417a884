"""The protocols: how much noise an episode meets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    delays: range  # the idle frames before the first action are drawn from these
    stickiness: float = 0.0  # the chance, on each frame, that the last frame's buttons stay
    # Mario only. His power, the game's random generator and its timers' phases are drawn, and a
    # whole game is played as a person would: no scene is cut, and every life begins with a delay.
    varied: bool = False


PROTOCOLS = {
    "fixed": Noise(range(1)),
    "delayed": Noise(range(31)),
    "sticky": Noise(range(31), stickiness=0.25),
    "varied": Noise(range(121), varied=True),
    "hard": Noise(range(121), stickiness=0.25, varied=True),
    "no-ops": Noise(range(1, 31)),  # what the classic preset trains under
}
