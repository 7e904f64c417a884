"""The form of a sketch: what is around the player, by kind and not by looks.

A game draws one from its RAM, and a network's eye draws one from pixels. Its grid follows the
player's feet, and is finest there. Whatever lies between two of the grid's lines is shared out
between them, so a sketch changes smoothly with each pixel of movement. Stored networks depend on
all that is here.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The grid's lines, in pixels right of the player's middle and below the feet. They lie on the
# middles of the eye's cells, so that the eye can draw any sketch exactly.
CELL = 8
ACROSS = (-45, -29, -13, -5, 3, 11, 19, 27, 35, 43, 59, 75, 91, 107, 123, 139)
DOWN = (-84, -68, -52, -36, -28, -20, -12, -4, 4, 12, 28, 44, 60, 84, 116, 148)
# Likewise for the player's own movement in a step, in pixels.
RIGHTWARD, DOWNWARD = (-8, -3, 0, 3, 6, 9, 12), (-20, -13, -6, 0, 6, 13, 20)
FLAGS = ("on the ground", "big", "fiery", "swimming", "under the other game's physics")


class Layer(IntEnum):
    SOLID = 0  # the share of the area
    FLOOR = 1  # the top of a solid block, or a lift
    STOMPABLE = 2
    HARMFUL = 3
    LIFT = 4  # or a spring
    MOTION = 5  # where lifts and enemies are, less where they were a step ago


# An observation's `sketch` has this shape, and its `status` has so many numbers.
GRID, STATUS = (len(Layer), len(DOWN), len(ACROSS)), len(RIGHTWARD) + len(DOWNWARD) + len(FLAGS)
# In a step's info, some observations with both pixels and a sketch. In `metadata`, their space.
EXAMPLES = "eye_examples"
ONE = 32  # in a grid, so that its numbers fit a signed byte


def shares(points: ArrayLike, lines: tuple[int, ...]) -> NDArray[np.float32]:
    """[points, lines]: each line's share of each point. The outermost take all that lies beyond."""
    each = [np.interp(np.asarray(points), lines, alone) for alone in np.eye(len(lines))]
    return np.stack(each, 1).astype(np.float32)
