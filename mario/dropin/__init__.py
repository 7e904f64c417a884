"""gym-super-mario-bros's interface on the native core. docs/drop-in.md has the differences.

import mario.dropin as gym_super_mario_bros
from mario.dropin import SIMPLE_MOVEMENT, JoypadSpace
"""

from mario.dropin.actions import COMPLEX_MOVEMENT, RIGHT_ONLY, SIMPLE_MOVEMENT, JoypadSpace
from mario.dropin.env import SuperMarioBrosEnv, SuperMarioBrosRandomStagesEnv
from mario.dropin.registration import make, register_ids

__all__ = [
    "COMPLEX_MOVEMENT",
    "RIGHT_ONLY",
    "SIMPLE_MOVEMENT",
    "JoypadSpace",
    "SuperMarioBrosEnv",
    "SuperMarioBrosRandomStagesEnv",
    "make",
]

register_ids()
