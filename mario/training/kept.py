"""A run's kept policy, the file `..._clear.pt`. It has one rule.

Only a policy that its goal calls keepable may be kept, and it replaces another only by doing at
least as well on the same episodes. One that can't be compared is moved aside.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.agent.progress import Record
from mario.base.console import say
from mario.base.errors import MarioError
from mario.config.settings import Settings
from mario.nes.rom import EUROPEAN_SHA1
from mario.training.checks import Checks
from mario.training.goals import Yardstick
from mario.training.run import Run
from mario.training.run_files import RunFiles


def read_kept(path: Path) -> Checkpoint | None:
    try:
        return checkpoint.read(path) if path.exists() else None
    except UnreadableCheckpoint as error:
        raise MarioError(f"{error} Move it away to train on without it.") from None


def sticky_rate(record: Record | None) -> float | None:
    return record.value if record and record.measure == "sticky_rate" else None


class KeptPolicy:
    """Its record is stored in its own file and nowhere else, so no crash can part the two."""

    def __init__(self, files: RunFiles, run: Run[Any, Any], yardstick: Yardstick | None) -> None:
        self._files, self._run, self._stored = files, run, read_kept(files.clear)
        self._misfit = self._stored and _misfit(self._stored, run, yardstick)
        if self._misfit:
            self._stored = None

    @property
    def exists(self) -> bool:
        return self._stored is not None

    @property
    def record(self) -> Record | None:
        return self._stored.record if self._stored else None

    @property
    def best(self) -> float | None:
        """The figure to beat, as `Goal.judge` takes it."""
        if self._stored is None:
            return None
        return self.record.value if self.record else -math.inf

    @property
    def is_latest(self) -> bool:
        """Whether it has the run's present weights."""
        if self._stored is None:
            return False
        weights = self._run.agent.policy.state_dict().items()
        return all(torch.equal(each.cpu(), self._stored.weights[name]) for name, each in weights)

    def set_aside_misfit(self) -> None:
        if self._misfit:
            clear = self._files.clear
            moved = clear.rename(self._files.new_replaced_folder() / clear.name)
            say(f"The earlier clear {self._misfit}, and is now {moved}.")
        self._misfit = None

    def offer(self, yardstick: Yardstick, checks: Checks, latest: Callable[[], Checkpoint]) -> None:
        """Keep the run's present policy, unless the one that is kept does better."""
        run, kept = self._run, self._stored
        if kept is None or self.is_latest:
            self._write(replace(latest(), record=checks.known_record(yardstick) or self.record))
            return
        rival = Agent.restore(kept, run.agent.emulation, run.agent.policy.device.type)
        ours, theirs = checks.compare(rival, yardstick)
        if ours.value >= theirs.value:
            self._write(replace(latest(), record=ours))
        else:
            self._write(replace(kept, record=theirs))
            say(
                f"Step {run.counters.steps:,}: the policy of step {kept.counters.steps:,} stays "
                f"the kept one, with {theirs} to {ours} on the same episodes."
            )

    def _write(self, kept: Checkpoint) -> None:
        checkpoint.write(kept, self._files.clear)
        self._stored = checkpoint.read(self._files.clear)  # a copy, which training leaves alone


def _misfit(kept: Checkpoint, run: Run[Any, Any], yardstick: Yardstick | None) -> str | None:
    """Why the kept policy can't be compared with the run's, if it can't."""
    if _conditions(kept.settings, kept.rom) != _conditions(run.settings, run.rom):
        return "is of another ROM, environment or network"
    if yardstick is None or (kept.record and kept.record.measure != yardstick.measure):
        return "was kept for another kind of goal"
    return None


def _conditions(settings: Settings, rom: str | None) -> tuple[object, ...]:
    """What two policies must share to be compared. The kept one is always of the last lesson."""
    last = settings.for_lesson(len(settings.curriculum) - 1)
    played = last.target, last.lesson_env.arguments, last.env.skip, rom or EUROPEAN_SHA1
    return *played, settings.network
