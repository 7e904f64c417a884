"""All that is drawn for a batch's episodes: levels, luck, powers, delays and late buttons."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from mario.base.errors import MarioError
from mario.envs.protocols import Noise

DRAWN_AHEAD = 64  # steps of sticky noise

Word = Annotated[bytes, Meta(min_length=16, max_length=16)]


class Draws(Struct, frozen=True):
    """A protocol's noise to come: its PCG64 generator, and the lateness that is already drawn."""

    state: Word
    increment: Word
    spare: Annotated[int, Meta(ge=0, lt=1 << 32)] | None  # half of its last number
    lateness: list[Annotated[int, Meta(ge=0, lt=1 << 31)]]


class Chance:
    """Each machine has a generator, so an episode's seed decides its noise in any batch."""

    def __init__(self, noise: Noise, machines: int) -> None:
        self.noise = noise
        self.generators = [np.random.default_rng() for _ in range(machines)]
        self._lateness: list[np.ndarray] = []

    def seed(self, seed: int, machines: list[int]) -> None:
        for machine in machines:
            self.generators[machine] = np.random.default_rng(seed + machine)
        if len(machines) == len(self.generators):
            self._lateness = []

    def delay(self, machine: int) -> int:
        delays = self.noise.delays
        return delays[self.generators[machine].integers(len(delays))]

    def late_frames(self) -> np.ndarray:
        """For each machine, the frames of the next step on which its last buttons stay.

        Once the new buttons get through, staying changes nothing, so one draw is enough.
        """
        if not self._lateness:
            through = 1 - self.noise.stickiness
            draws = [generator.geometric(through, DRAWN_AHEAD) for generator in self.generators]
            self._lateness = list(np.transpose(draws) - 1)
        return self._lateness.pop()

    def save(self) -> Draws:
        now = self._only_generator().state
        state, increment = (now["state"][key].to_bytes(16) for key in ("state", "inc"))
        spare = now["uinteger"] if now["has_uint32"] else None
        return Draws(state, increment, spare, [int(row[0]) for row in self._lateness])

    def load(self, draws: Draws) -> None:
        generator = self._only_generator()
        generator.state = {
            **generator.state,
            "state": {
                "state": int.from_bytes(draws.state),
                "inc": int.from_bytes(draws.increment) | 1,
            },
            "has_uint32": draws.spare is not None,
            "uinteger": draws.spare or 0,
        }
        self._lateness = [np.array([frames]) for frames in draws.lateness]

    def _only_generator(self) -> np.random.BitGenerator:
        if len(self.generators) > 1:  # whose noise is drawn ahead for all at once
            raise MarioError("A state with include_rng is for a single environment, not a batch.")
        return self.generators[0].bit_generator
