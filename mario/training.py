"""`mario train`: set a run up, and hand it to the loop."""

import math
import time
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mario import starting
from mario.checkpoint import Checkpoint
from mario.envs.make import find_task
from mario.loop import Loop
from mario.options import TrainOptions
from mario.report.console import say
from mario.run import RunFiles
from mario.trainer import Trainer


@dataclass(frozen=True)
class TrainResult:
    solved: bool
    steps: int  # the run's total
    start_step: int
    seconds: float  # of this call, evaluation included
    steps_per_second: float
    checkpoint: Path | None  # the clear if solved, else the latest; a dry run has none
    projected_seconds: float | None = None  # a dry run's estimate for the whole budget

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def train(options: TrainOptions) -> TrainResult:
    start = None if options.resume is None else starting.read_to_resume(Path(options.resume))
    curriculum = starting.lessons(options, start)
    files = RunFiles(Path(options.out), [find_task(lesson.target or "") for lesson in curriculum])
    with nullcontext() if options.dry_run else files.locked():
        start = start or starting.own_checkpoint(options, files)
        settings = starting.settle(options, curriculum, start)
        budget = settings.default_steps if options.steps is None else options.steps
        trainer = Trainer(settings, start, options.emulation, options.device)
        if options.dry_run:
            return _rehearse(trainer, budget, options.minutes)
        if kept := files.make_way(start.source if start else None):
            say(f"The earlier run of {files.target} is now in {kept}.")
        _announce(trainer, start)
        loop = Loop(trainer, files, options, budget)
        loop.run_until_stopped(resumed=start is not None)

    steps, seconds = trainer.counters.steps, trainer.seconds
    speed = (steps - trainer.start_step) / seconds
    path = files.clear if loop.solved else files.latest
    return TrainResult(loop.solved, steps, trainer.start_step, seconds, speed, path)


def _announce(trainer: Trainer, start: Checkpoint | None) -> None:
    settings = trainer.settings
    origin = f"from {start.source} at step {trainer.start_step:,}" if start else "from scratch"
    say(
        f"Training {settings.target} {origin}: {settings.algo}, preset {settings.preset}, "
        f"seed {settings.seed}, {settings.num_envs} environments, {trainer.agent.policy.device}."
    )


def _rehearse(trainer: Trainer, budget: int, minutes: float | None) -> TrainResult:
    """Times one update, after a short one that pays for warming up."""
    with closing(trainer):
        trainer.prepare(trainer.settings.num_envs * 16)()
        began = time.monotonic()
        speed = trainer.prepare(10**9)().steps / (time.monotonic() - began)
    start = trainer.start_step
    projected = min(max(budget - start, 0) / speed, math.inf if minutes is None else 60 * minutes)
    return TrainResult(False, start, start, trainer.seconds, speed, None, projected)
