"""Work in a folder, done on a Ray cluster. The folder's files travel there and back."""

import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path

import ray
from ray.exceptions import RayError

from mario.base.files import replacing

Files = dict[str, bytes]  # by their paths in the folder
Work = Callable[[Path], str | None]  # it gives the reason for its failure, if it fails
RETRIES = 5  # of a job whose worker or node is lost


def pack(paths: Iterable[Path], folder: Path) -> Files:
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def unpack(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as temporary:
            temporary.write_bytes(data)


def elsewhere(work: Callable[[Path], object], files: Files) -> tuple[object, Files]:
    """The result of work in a folder of these files, and the files that it leaves."""
    with tempfile.TemporaryDirectory() as name:
        unpack(files, folder := Path(name))
        return work(folder), pack(folder.rglob("[!.]*"), folder)


class RayFolderWorkers:
    def __init__(self, size: int, on_gpus: bool) -> None:
        remote = ray.remote(
            max_retries=RETRIES, scheduling_strategy="SPREAD", num_gpus=int(on_gpus)
        )
        self.size, self._task = size, remote(elsewhere)
        self._away: dict[Future, tuple[Path, set[str], object]] = {}

    def start(self, work: Work, folder: Path) -> Future:
        promise = self._task.remote(work, sent := pack(folder.rglob("[!.]*"), folder))
        self._away[future := promise.future()] = folder, set(sent), promise
        return future

    def finish(self, future: Future) -> str | None:
        folder, sent, _ = self._away.pop(future)
        try:
            failure, returned = future.result()
        except RayError as error:
            return f"The cluster lost it: {str(error).strip().splitlines()[-1]}"
        for removed in sent - returned.keys():  # such as the outcome of an earlier command
            (folder / removed).unlink(missing_ok=True)
        unpack(returned, folder)
        return failure

    def close(self) -> None:
        self._away.clear()
