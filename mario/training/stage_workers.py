"""Workers for `mario train all`. A job trains one stage for a while, on one core."""

import io
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Protocol

from mario.base.errors import MarioError
from mario.base.signals import HANG_UP, Interrupted
from mario.models.threads import on_threads
from mario.training.run_files import RunFiles


@dataclass(frozen=True)
class StageJob:
    stage: str
    folder: Path
    until: str
    steps: int
    minutes: float
    fresh: bool


TrainStage = Callable[[StageJob], bool]  # it says whether the goal was met, and must pickle


class StageWorkers(Protocol):
    size: int  # how many can run at once

    def start(self, job: StageJob, files: RunFiles) -> Future: ...

    def finish(self, future: Future) -> bool:
        """Whether the job met its goal. Its run's files are then up to date."""

    def close(self) -> None: ...


def run_job(train_stage: TrainStage, job: StageJob) -> bool:
    with on_threads(1), redirect_stderr(io.StringIO()):
        try:
            return train_stage(job)
        except Interrupted:  # it has saved
            os._exit(0)


def serve_parent(lifeline: Connection) -> None:
    """A worker saves and ends when the main process closes the line, or dies."""

    def watch() -> None:
        wait([lifeline])
        signal.raise_signal(signal.SIGTERM)  # on Windows, one sent by a process can't be caught

    for from_the_terminal in (signal.SIGINT, HANG_UP):
        signal.signal(from_the_terminal, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalStageWorkers:
    """A process for each core gets more done than one process with all the threads."""

    def __init__(self, size: int, train_stage: TrainStage) -> None:
        self.size, self._train_stage = size, train_stage
        context = multiprocessing.get_context("spawn")
        theirs, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(size, context, serve_parent, (theirs,))

    def start(self, job: StageJob, files: RunFiles) -> Future:
        return self._pool.submit(run_job, self._train_stage, job)

    def finish(self, future: Future) -> bool:
        try:
            return future.result()
        except BrokenProcessPool:
            raise MarioError(
                "A worker process died. Every stage keeps its last checkpoint: run the command "
                "again to carry on."
            ) from None

    def close(self) -> None:
        self._lifeline.close()
        self._pool.shutdown(cancel_futures=True)
