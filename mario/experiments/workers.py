"""A sweep's workers on this machine."""

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from mario.experiments.sweep import Failure, Work
from mario.training.stage_workers import serve_parent


class LocalWorkers:
    """Each process is a pool of its own, since one that dies takes all of its pool's jobs along.

    A process serves one job after another, which saves importing torch for each.
    """

    def __init__(self, size: int) -> None:
        self.size, self._context = size, multiprocessing.get_context("spawn")
        self._theirs, self._lifeline = self._context.Pipe(duplex=False)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future, ProcessPoolExecutor] = {}

    def start(self, work: Work, folder: Path) -> Future:
        if not self._idle:
            self._idle.append(ProcessPoolExecutor(1, self._context, serve_parent, (self._theirs,)))
        pool = self._idle.pop()
        self._busy[future := pool.submit(work, folder)] = pool
        return future

    def finish(self, future: Future) -> Failure:
        pool = self._busy.pop(future)
        try:
            failure = future.result()
        except BrokenProcessPool:
            pool.shutdown()
            return "Its process died, perhaps for want of memory."
        self._idle.append(pool)
        return failure

    def close(self) -> None:
        """Runs that are under way save, and end."""
        self._lifeline.close()
        for pool in (*self._idle, *self._busy.values()):
            pool.shutdown(cancel_futures=True)
