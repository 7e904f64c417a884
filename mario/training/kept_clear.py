"""A run's clear: the best policy that it has had, which a worse one never replaces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.agent.progress import Record
from mario.base.console import say
from mario.base.errors import MarioError
from mario.config.settings import Settings
from mario.nes.rom import EUROPEAN_SHA1
from mario.training.run_files import RunFiles


def read_clear(path: Path) -> Checkpoint | None:
    try:
        return checkpoint.read(path) if path.exists() else None
    except UnreadableCheckpoint as error:
        raise MarioError(f"{error} Move it away to train on without it.") from None


def sticky_rate(record: Record | None) -> float | None:
    return record.value if record and record.measure == "sticky_rate" else None


class KeptClear:
    """Its record is stored in its own file and nowhere else, so no crash can part the two."""

    def __init__(self, files: RunFiles, settings: Settings, rom: str | None) -> None:
        self._files, kept = files, read_clear(files.clear)
        self.record = kept.record if kept else None
        if kept and _conditions(kept.settings, kept.rom) != _conditions(settings, rom):
            self._set_aside("is of another ROM or environment")

    def offer(self, record: Record | None, make: Callable[[], Checkpoint]) -> None:
        """Keep a policy that has cleared, unless the one before is known to be better."""
        if self.record is not None:
            if record is None:
                return
            if record.measure != self.record.measure:
                self._set_aside("met another kind of goal")
            elif record.value < self.record.value:
                return
        checkpoint.write(replace(make(), record=record), self._files.clear)
        self.record = record

    def _set_aside(self, reason: str) -> None:
        clear, self.record = self._files.clear, None
        moved = clear.rename(self._files.new_replaced_folder() / clear.name)
        say(f"The earlier clear {reason}, and is now {moved}.")


def _conditions(settings: Settings, rom: str | None) -> tuple[object, ...]:
    """What two records must share to be compared. A clear is always of the last lesson."""
    last = settings.for_lesson(len(settings.curriculum) - 1)
    return last.target, last.lesson_env.arguments, last.env.skip, rom or EUROPEAN_SHA1
