"""A run's files, and the lock that keeps a second run off them."""

import itertools
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mario.base.errors import MarioError
from mario.envs.make import joint_name
from mario.envs.task import Task

LONGEST_STEM = 150


def metrics_beside(checkpoint: Path) -> Path:
    return checkpoint.with_name(checkpoint.stem.removesuffix("_clear") + ".jsonl")


@contextmanager
def locked(folder: Path, name: str, taken: str) -> Iterator[None]:
    """The system holds the lock, and drops it however the process ends. `taken` is the refusal."""
    lock = FileLock(folder / f".{name}.lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise MarioError(
            f"{taken} in {folder}. Wait for it, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise MarioError(
            f"{folder} can't be used as the run's folder: {error.strerror}. "
            "Choose another with --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


def replay_beside(checkpoint: Path) -> Path:
    return metrics_beside(checkpoint).with_suffix(".replay")


class RunFiles:
    def __init__(self, folder: Path, tasks: Sequence[Task], one_network: bool = False) -> None:
        """A run is named after its task, or after all those that it learns."""
        self.folder, self.target = folder, ",".join(dict.fromkeys(task.name for task in tasks))
        first, *others = dict.fromkeys(task.file_stem for task in tasks)
        stem = "+".join([first, *(other.removeprefix("mario_") for other in others)])
        if one_network and joint_name([task.name for task in tasks]) == "all":
            self.target, stem = "all", "mario_all"
        elif one_network:
            stem = stem.replace("mario_", "mario_all_")
        if len(stem) > LONGEST_STEM:
            stem = f"{stem[:LONGEST_STEM]}+{zlib.crc32(stem.encode()):08x}"
        self._stem = stem
        self.latest = folder / f"{stem}.pt"
        self.clear = folder / f"{stem}_clear.pt"
        self.before_restore = folder / f"{stem}_before_restore.pt"
        self.metrics = folder / f"{stem}.jsonl"
        self.replay = folder / f"{stem}.replay"
        self.outcome = folder / f"{stem}.outcome"
        self.curve = folder / f"{stem}.png"
        self.tensorboard = folder / "tensorboard" / stem

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.folder, self._stem, f"Another run is already training {self.target}")

    def existing(self) -> Path | None:
        """The run's best checkpoint, if it has any."""
        return next((path for path in (self.clear, self.latest) if path.exists()), None)

    def new_replaced_folder(self) -> Path:
        folders = (self.folder / "replaced" / f"{self._stem}-{n}" for n in itertools.count(1))
        (folder := next(each for each in folders if not each.exists())).mkdir(parents=True)
        return folder

    def make_way(self, resumed: Path | None) -> Path | None:
        """Move an earlier run to a new folder, which is returned. `resumed` also stays in place.

        If `resumed` has metrics beside it, the new run gets a copy, so that its curves carry on.
        """
        if resumed is not None and resumed.resolve() == self.latest.resolve():
            return None
        history = resumed and metrics_beside(resumed)
        kept = None
        if self.existing():
            kept = self.new_replaced_folder()
            needed = {path.resolve() for path in (resumed, history) if path}
            logs = self.metrics, self.curve, self.tensorboard
            for path in (self.latest, self.clear, self.replay, *logs):
                if path.resolve() in needed and path.exists():
                    shutil.copy2(path, kept)
                elif path.exists():
                    path.rename(kept / path.name)
        if history is None or not history.exists():
            self.metrics.unlink(missing_ok=True)
        elif history.resolve() != self.metrics.resolve():
            shutil.copyfile(history, self.metrics)
        return kept
