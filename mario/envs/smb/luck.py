"""What differs from one real game to the next: its random generator, and its timers' phases."""

from functools import cache

import numpy as np

from mario.envs.smb import ram
from mario.nes.console import Bytes

BYTES = 7  # of the generator, a shift register that the game turns once a frame
AT_POWER_ON = 0xA5 << 48
PERIOD = 2**15 - 1
# An emulator's frame may end halfway through a turn. A state that is written then is left with a
# seam, which has been shifted out after this many turns.
SETTLING_FRAMES = 8 * BYTES


@cache
def generator_states() -> Bytes:
    """[PERIOD, BYTES]: every state that the generator goes through, once its first has left it."""
    register, states = AT_POWER_ON, []
    for _ in range(SETTLING_FRAMES + PERIOD):
        feedback = (register >> 49 ^ register >> 41) & 1  # bit 1 of each of its first two bytes
        register = feedback << 55 | register >> 1
        states.append(register.to_bytes(BYTES))
    return np.frombuffer(b"".join(states[-PERIOD:]), np.uint8).reshape(PERIOD, BYTES)


def redraw(memory: Bytes, interval: int, generator: np.random.Generator) -> None:
    """In one machine's RAM. `interval` is the frames between ticks of the ROM's slow timers."""
    memory[ram.RANDOM : ram.RANDOM + BYTES] = generator_states()[generator.integers(PERIOD)]
    memory[ram.FRAME_COUNTER] = generator.integers(256)
    memory[ram.INTERVAL_TIMER] = generator.integers(interval)
