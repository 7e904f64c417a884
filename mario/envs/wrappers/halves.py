"""Step one half of a batch while the policy works on the other."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gymnasium.vector import VectorEnv

from mario.envs.wrappers.batches import Info, Step


class Halves:
    """Two batches, each stepped by a thread of its own. The native core lets go of the GIL.

    Between them they play the very episodes of one batch with the same seed.
    """

    def __init__(self, make_batch: Callable[[int], VectorEnv], num_envs: int) -> None:
        """`make_batch` is given the size of a half."""
        if num_envs < 2:
            raise ValueError(f"Halves need at least 2 environments, not {num_envs}.")
        self.envs = make_batch(num_envs // 2), make_batch(num_envs - num_envs // 2)
        self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def reset(self, *, seed: int | None = None) -> list[tuple[Any, Info]]:
        """Each half's observations and info."""
        seeds = seed, None if seed is None else seed + self.envs[0].num_envs
        halves = zip(self._threads, self.envs, seeds, strict=True)
        begun = [thread.submit(env.reset, seed=first) for thread, env, first in halves]
        return [each.result() for each in begun]

    def step(self, half: int, actions: Any) -> Future[Step]:
        """Begin a step of half 0 or 1, and return at once. Do not change `actions` meanwhile."""
        return self._threads[half].submit(self.envs[half].step, actions)

    def close(self) -> None:
        for thread, env in zip(self._threads, self.envs, strict=True):
            thread.shutdown()
            env.close()
