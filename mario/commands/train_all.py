"""`mario train all`: a policy for each stage, one stage on each core."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mario.base.console import duration
from mario.base.cores import usable_cores
from mario.base.errors import MarioError
from mario.commands.train import METHODS, TrainOptions, TrainResult, train
from mario.config.settings import Settings
from mario.distributed.ray_runtime import connected
from mario.envs.smb.targets import STAGES

if TYPE_CHECKING:
    from mario.training.scheduler import Standing
    from mario.training.stage_workers import StageJob, StageWorkers


@dataclass(frozen=True)
class AllResult(TrainResult):
    stages: Sequence["Standing"] = ()

    def describe(self) -> str:
        lines = ["stage  cleared  sticky       steps  search steps    time  method"]
        for each in self.stages:
            rate = f"{each.sticky_rate:.0%}" if each.sticky_rate else "-"
            lines.append(
                f"{each.stage:<5}  {'yes' if each.cleared else 'no':<7}  {rate:>6}  "
                f"{each.steps:>10,}  {each.search_steps:>12,}  {duration(each.seconds):>6}  "
                + each.method
            )
        cleared, ending = sum(each.cleared for each in self.stages), ""
        if not self.solved:
            ending = " The budget ran out: run it again to carry on."
        lines.append(f"{cleared} of {len(self.stages)} are cleared, in {self.checkpoint}.{ending}")
        return "\n".join(lines)


def train_all(options: TrainOptions, stages: Sequence[str] = STAGES) -> AllResult:
    from mario.training import resume
    from mario.training.scheduler import StageScheduler

    for flag in ("resume", "dry_run", "push", "until_score", "route", "film"):
        if getattr(options, flag) != getattr(TrainOptions, flag):
            raise MarioError(f"--{flag.replace('_', '-')} takes one target, not all.")
    if "curriculum" in options.tables:
        raise MarioError("A curriculum trains one network, and all trains one for each stage.")
    began, first, folder = time.monotonic(), replace(options, target=stages[0]), Path(options.out)
    settings = resume.resolve_settings(
        first.overrides(), resume.lessons(first.overrides(), None), None
    )
    guided = (
        resume.guided_settings(settings, first.overrides())
        if settings.guide == "auto"
        else settings
    )
    budget, span = options.budget(settings.default_steps), guided.ppo.span
    scheduler = StageScheduler(stages, folder, options.until, budget, span, options.fresh)
    start_step = sum(standing.steps for standing in scheduler.standings.values())
    with ExitStack() as stack:
        scheduler.run(stack.enter_context(closing(_workers(options, settings, stack))))
    standings, seconds = list(scheduler.standings.values()), time.monotonic() - began
    steps = sum(standing.steps for standing in standings)
    return AllResult(
        solved=all(standing.solved for standing in standings),
        steps=steps,
        start_step=start_step,
        seconds=seconds,
        steps_per_second=(steps - start_step) / seconds,
        checkpoint=folder,
        search_steps=sum(standing.search_steps for standing in standings),
        method=next(each for each in reversed(METHODS) if each in {s.method for s in standings}),
        updates=sum(standing.updates for standing in standings),
        num_envs=settings.num_envs,
        stages=standings,
    )


def _workers(options: TrainOptions, settings: Settings, stack: ExitStack) -> "StageWorkers":
    from mario.training.stage_workers import LocalStageWorkers

    if options.cluster is None:
        # Every process would take its own context on a GPU, so only one may have it.
        on_cpu = options.device in ("auto", "cpu")
        options = replace(options, device="cpu") if on_cpu else options
        size = min(options.workers or usable_cores(), len(STAGES)) if on_cpu else 1
        each = replace(options, workers=None) if settings.algo == "ppo" else options
        return LocalStageWorkers(size, partial(_train_stage, each))
    size = stack.enter_context(connected(options.cluster, options.workers))
    from mario.distributed.stage_tasks import RayStageWorkers

    return RayStageWorkers(
        size, partial(_train_stage, replace(options, workers=None, cluster=None))
    )


def _train_stage(options: TrainOptions, job: "StageJob") -> bool:
    options = replace(options, target=job.stage, out=job.folder, fresh=job.fresh)
    return train(replace(options, until=job.until, steps=job.steps, minutes=job.minutes)).solved
