"""Mario as a plain Gymnasium Env, for other trainers: `mario:Mario-v0`."""

from mario.envs.single import SingleEnv
from mario.envs.smb.vector import METADATA, MarioVectorEnv


class MarioEnv(SingleEnv):
    batch_type, metadata = MarioVectorEnv, METADATA
