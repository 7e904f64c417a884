"""`mario train all`: a policy for each stage, one stage on each core."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

from gymnasium import spaces

from mario.agent.agent import spaces_of
from mario.base.console import duration
from mario.base.cores import usable_cores
from mario.base.errors import MarioError
from mario.commands.train_options import TrainOptions
from mario.commands.train_result import METHODS, TrainResult
from mario.distributed.ray_runtime import connected
from mario.envs.smb.targets import STAGES
from mario.recipes.choice import choose
from mario.training import memory
from mario.training.scheduler import StageScheduler, Standing
from mario.training.stage_workers import LocalStageWorkers, StageJob, StageWorkers

Train = Callable[[TrainOptions], TrainResult]  # a single run. It must pickle


@dataclass(frozen=True)
class AllResult(TrainResult):
    stages: Sequence[Standing] = ()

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
            ending = " The budget ran out: run it again, with more --steps if you gave those."
        lines.append(f"{cleared} of {len(self.stages)} are cleared, in {self.checkpoint}.{ending}")
        return "\n".join(lines)


def train_all(options: TrainOptions, train: Train, stages: Sequence[str] = STAGES) -> AllResult:
    for flag in ("resume", "dry_run", "push", "until_score", "route", "film"):
        if getattr(options, flag) != getattr(TrainOptions, flag):
            raise MarioError(f"--{flag.replace('_', '-')} takes one target, not all.")
    if "curriculum" in options.settings:
        raise MarioError("A curriculum trains one network, and all trains one for each stage.")
    began, folder = time.monotonic(), options.out
    recipe = choose(replace(options, target=stages[0]).request(), None)
    settings, until = recipe.settings(), options.until or "clear"
    observations, _ = spaces_of(settings, options.emulation)
    assert isinstance(observations, spaces.Dict)
    if options.cluster is None:
        size = _local_size(options, len(stages))
        memory.require(size * recipe.memory(settings, observations, 1), size)
    budget = partial(options.budget, settings.default_steps)
    scheduler = StageScheduler(stages, folder, until, budget, recipe.span(settings), options.fresh)
    start_step = sum(standing.steps for standing in scheduler.standings.values())
    with ExitStack() as stack:
        scheduler.run(stack.enter_context(closing(_workers(options, train, len(stages), stack))))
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
        method=max({each.method for each in standings}, key=_rank),
        updates=sum(standing.updates for standing in standings),
        num_envs=settings.num_envs,
        stages=standings,
    )


def _rank(method: str) -> int:
    """The summary names the method that had the most help."""
    return [*METHODS, method].index(method)


def _local_size(options: TrainOptions, stages: int) -> int:
    """Every process would take its own context on a GPU, so only one may have it."""
    on_cpu = options.device in ("auto", "cpu")
    return min(options.workers or usable_cores(), stages) if on_cpu else 1


def _workers(options: TrainOptions, train: Train, stages: int, stack: ExitStack) -> StageWorkers:
    each = replace(options, workers=1, cluster=None)
    if options.cluster is None:
        each = replace(each, device="cpu") if options.device == "auto" else each
        return LocalStageWorkers(_local_size(options, stages), partial(_train_stage, train, each))
    size = stack.enter_context(connected(options.cluster, options.workers))
    from mario.distributed.stage_tasks import RayStageWorkers

    return RayStageWorkers(size, partial(_train_stage, train, each))


def _train_stage(train: Train, options: TrainOptions, job: StageJob) -> bool:
    options = replace(options, target=job.stage, out=job.folder, fresh=job.fresh)
    return train(replace(options, until=job.until, steps=job.steps, minutes=job.minutes)).solved
