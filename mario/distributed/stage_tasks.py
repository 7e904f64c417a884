"""Jobs of `mario train all` on a Ray cluster. A run's files travel there and back."""

from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import ray
from ray.exceptions import RayError, RayTaskError

from mario.base.errors import MarioError
from mario.distributed.folder_tasks import RETRIES, elsewhere, pack, unpack
from mario.training.run_files import RunFiles
from mario.training.stage_workers import StageJob, TrainStage, run_job


def _in_folder(train_stage: TrainStage, job: StageJob, folder: Path) -> bool:
    return run_job(train_stage, replace(job, folder=folder))


class RayStageWorkers:
    def __init__(self, size: int, train_stage: TrainStage) -> None:
        self.size, self._train_stage = size, train_stage
        self._task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(elsewhere)
        self._away: dict[Future, tuple[RunFiles, ExitStack, object]] = {}

    def start(self, job: StageJob, files: RunFiles) -> Future:
        with ExitStack() as lock:
            lock.enter_context(files.locked())
            if job.fresh:
                files.make_way(None)
            sent = pack([files.latest, files.clear, files.metrics], files.folder)
            promise = self._task.remote(partial(_in_folder, self._train_stage, job), sent)
            future = promise.future()
            self._away[future] = files, lock.pop_all(), promise
        return future

    def finish(self, future: Future) -> bool:
        files, lock, _ = self._away.pop(future)
        with lock:
            try:
                solved, returned = future.result()
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                raise MarioError(f"{files.target} failed on the cluster: {cause}") from None
            unpack(returned, files.folder)
        return solved

    def close(self) -> None:
        while self._away:
            self._away.popitem()[1][1].close()
