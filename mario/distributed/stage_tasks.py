"""Jobs of `mario train all` on a Ray cluster. A run's files travel there and back."""

import tempfile
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import ray
from ray.exceptions import RayError, RayTaskError

from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.training.run_files import RunFiles
from mario.training.stage_workers import StageJob, TrainStage, run_job

Files = dict[str, bytes]  # by their paths in the run's folder
RETRIES = 5  # of a job whose worker or node is lost


def _job_elsewhere(train_stage: TrainStage, job: StageJob, files: Files) -> tuple[bool, Files]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _unpack(files, folder)
        solved = run_job(train_stage, replace(job, folder=folder))
        return solved, _pack([*folder.rglob("[!.]*")], folder)


def _pack(paths: list[Path], folder: Path) -> Files:
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as temporary:
            temporary.write_bytes(data)


class RayStageWorkers:
    def __init__(self, size: int, train_stage: TrainStage) -> None:
        self.size, self._train_stage = size, train_stage
        self._task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_job_elsewhere)
        self._away: dict[Future, tuple[RunFiles, ExitStack, object]] = {}

    def start(self, job: StageJob, files: RunFiles) -> Future:
        with ExitStack() as lock:
            lock.enter_context(files.locked())
            if job.fresh:
                files.make_way(None)
            sent = _pack([files.latest, files.clear, files.metrics], files.folder)
            promise = self._task.remote(self._train_stage, job, sent)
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
            _unpack(returned, files.folder)
        return solved

    def close(self) -> None:
        while self._away:
            self._away.popitem()[1][1].close()
