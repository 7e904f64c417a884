"""`mario train`: set a run up, and hand it to the loop."""

import math
import time
from contextlib import ExitStack, closing, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mario import starting
from mario.checkpoint import Checkpoint
from mario.envs.make import find_task
from mario.learning import Venue, here
from mario.loop import Loop
from mario.options import TrainOptions
from mario.presets import Settings
from mario.remote.ray_runtime import connected
from mario.report.console import say
from mario.run import RunFiles
from mario.sharing.hub import localised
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
    search_steps: int = 0  # the run's total; the budget and `steps` are the policy's own

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def train(options: TrainOptions, venue: Venue | None = None) -> TrainResult:
    resume = None if options.resume is None else localised(Path(options.resume))
    start = None if resume is None else starting.read_to_resume(resume)
    curriculum = starting.lessons(options, start)
    files = RunFiles(Path(options.out), [find_task(lesson.target or "") for lesson in curriculum])
    with nullcontext() if options.dry_run else files.locked(), ExitStack() as stack:
        start = start or starting.own_checkpoint(options, files)
        settings = starting.settle(options, curriculum, start)
        budget = settings.default_steps if options.steps is None else options.steps
        if options.dry_run:  # of PPO itself, which is where a long run's time goes
            trainer = Trainer(
                replace(settings, guide="none"), start, options.emulation, options.device
            )
            return _rehearse(trainer, budget, options.minutes)
        venue = venue or _venue(options, settings, stack)
        trainer = Trainer(settings, start, options.emulation, options.device, venue)
        if kept := files.make_way(start.source if start else None):
            say(f"The earlier run of {files.target} is now in {kept}.")
        _announce(trainer, start)
        loop = Loop(trainer, files, options, budget)
        loop.run_until_stopped(resumed=start is not None)
        seconds, steps = trainer.seconds, trainer.counters.steps
        loop.upload_result()

    speed = (steps - trainer.start_step) / seconds
    result = TrainResult(loop.solved, steps, trainer.start_step, seconds, speed, loop.result)
    return replace(result, search_steps=trainer.guidance.search_steps)


def _venue(options: TrainOptions, settings: Settings, stack: ExitStack) -> Venue:
    if not options.on_ray(settings):
        return here
    workers = stack.enter_context(connected(options.cluster, options.workers))
    from mario.remote.cluster import Crew

    return Crew(workers)


def _announce(trainer: Trainer, start: Checkpoint | None) -> None:
    settings = trainer.settings
    origin = f"from {start.source} at step {trainer.start_step:,}" if start else "from scratch"
    say(
        f"Training {settings.target} {origin}: {settings.algo}, preset {settings.preset}, "
        f"guide {settings.guide}, "
        f"seed {settings.seed}, {settings.num_envs} environments, {trainer.agent.policy.device}."
    )


def _rehearse(trainer: Trainer, budget: int, minutes: float | None) -> TrainResult:
    """Times one update, after a short one that pays for warming up."""
    with closing(trainer):
        trainer.prepare(trainer.settings.num_envs * 16)()
        began = time.monotonic()
        update = trainer.prepare(10**9)()
        assert update is not None
        speed = update.steps / (time.monotonic() - began)
    start = trainer.start_step
    projected = min(max(budget - start, 0) / speed, math.inf if minutes is None else 60 * minutes)
    return TrainResult(False, start, start, trainer.seconds, speed, None, projected)
