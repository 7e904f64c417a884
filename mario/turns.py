"""Turns of `mario train all`: each trains one stage for a while, on one core."""

import io
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr
from typing import Protocol

import torch

from mario.errors import MarioError
from mario.interrupts import Interrupted
from mario.options import TrainOptions
from mario.run import RunFiles
from mario.training import train


class Turns(Protocol):
    size: int  # how many can run at once

    def start(self, options: TrainOptions, files: RunFiles) -> Future: ...

    def finish(self, future: Future) -> bool:
        """Whether the turn met its goal. Its run's files are then up to date."""

    def close(self) -> None: ...


def take_turn(options: TrainOptions) -> bool:
    torch.set_num_threads(1)
    with redirect_stderr(io.StringIO()):
        try:
            return train(options).solved
        except Interrupted:  # it has saved
            os._exit(0)


def _serve_parent() -> None:
    """A worker saves and ends when the main process does, however that ends."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalTurns:
    """A process for each core gets more done than one process with all the threads."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _serve_parent)

    def start(self, options: TrainOptions, files: RunFiles) -> Future:
        return self._pool.submit(take_turn, options)

    def finish(self, future: Future) -> bool:
        try:
            return future.result()
        except BrokenProcessPool:
            raise MarioError(
                "A worker process died. Every stage keeps its last checkpoint: run the command "
                "again to carry on."
            ) from None

    def close(self) -> None:
        for worker in set(multiprocessing.active_children()) - self._others:
            worker.terminate()
        self._pool.shutdown(cancel_futures=True)
