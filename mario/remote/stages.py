"""Turns of `mario train all` on a Ray cluster. A run's files travel there and back."""

import tempfile
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import ray
from ray.exceptions import RayError, RayTaskError

from mario.errors import MarioError
from mario.files import replacing
from mario.options import TrainOptions
from mario.run import RunFiles
from mario.turns import take_turn

Files = dict[str, bytes]  # by their paths in the run's folder
RETRIES = 5  # of a turn whose worker or node is lost


def _turn_elsewhere(options: TrainOptions, files: Files) -> tuple[bool, Files]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _unpack(files, folder)
        solved = take_turn(replace(options, out=folder))
        return solved, _pack([*folder.rglob("[!.]*")], folder)


def _pack(paths: list[Path], folder: Path) -> Files:
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as temporary:
            temporary.write_bytes(data)


class ClusterTurns:
    def __init__(self, size: int) -> None:
        self.size = size
        self._task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_turn_elsewhere)
        self._away: dict[Future, tuple[RunFiles, ExitStack, object]] = {}

    def start(self, options: TrainOptions, files: RunFiles) -> Future:
        with ExitStack() as lock:
            lock.enter_context(files.locked())
            if options.fresh:
                files.make_way(None)
            sent = _pack([files.latest, files.clear, files.metrics], files.folder)
            promise = self._task.remote(options, sent)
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
