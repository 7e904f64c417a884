"""Any NES game as a plain Gymnasium Env, for other trainers: `mario:Nes-v0`."""

from mario.envs.nes.vector import METADATA, NesVectorEnv
from mario.envs.single import SingleEnv


class NesEnv(SingleEnv):
    batch_type, metadata = NesVectorEnv, METADATA

    def read(self, address: int, count: int = 1) -> bytes:
        """Bytes of the CPU's address space, with no side effect. The chips' registers read 0."""
        return self._batch.read(address, count)
