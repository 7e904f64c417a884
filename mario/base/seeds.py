"""One seed from the user becomes a separate stream for each use."""

from enum import IntEnum

import numpy as np


class Use(IntEnum):
    LEARNING = 0
    TRAINING_EPISODES = 1
    CHECKS_IN_TRAINING = 2
    EVALUATION = 3  # so `mario eval` never meets the noise that a checkpoint was chosen on
    SEARCH = 4
    FEEDS = 5
    OWN_LOSS = 6


def derive(use: Use, seed: int, count: int = 0) -> int:
    """A 62-bit seed, from which episodes can count up without meeting another stream."""
    sequence = np.random.SeedSequence(seed, spawn_key=(use, count))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 2


def narrowed(seed: int | None) -> int | None:
    """For other people's code, which may put it in an int32 or in NumPy's RandomState.

    It leaves room for a batch to count up from it.
    """
    return None if seed is None else seed % 2**30
