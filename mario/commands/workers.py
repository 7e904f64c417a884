"""How many processes a run of PPO learns in, and from when."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from mario.base import plugins
from mario.base.cores import usable_cores
from mario.distributed.local_pool import LocalPool
from mario.distributed.ray_runtime import connected
from mario.distributed.workers import WorkerPool
from mario.training.budget import Budget

if TYPE_CHECKING:
    from mario.algorithms.ppo import PPOMaker
    from mario.evaluation.episodes import Evaluator
    from mario.training.state import RunState

# A run is long if it has so much before it. Starting workers takes a few seconds.
LONG_STEPS, LONG_SECONDS = 250_000, 30


@dataclass(frozen=True)
class Parallelism:
    workers: int | None = None  # by default one for each core, if the run is long
    cluster: str | None = None
    ends_soon: bool = False  # it may, as its goal is a first clear
    started: LocalPool | None = None  # of so many workers

    def makers(
        self, run: "RunState", budget: Budget, stack: ExitStack
    ) -> tuple["PPOMaker", Callable[..., "Evaluator"]]:
        """Of the run's PPO and its evaluator. Any workers last as long as the stack."""
        from mario.algorithms.ppo import PPO
        from mario.distributed.data_parallel import DataParallelPPO, Workers
        from mario.distributed.shared_evaluator import SharedEvaluator
        from mario.evaluation.episodes import Evaluator

        size, by_default = self.workers or _cores(), (self.workers, self.cluster) == (None, None)

        def may_end_soon() -> bool:
            """As `auto`'s first part does, whose batches are also too small to share well."""
            return by_default and (self.ends_soon or run.settings.guide == "auto")

        if self.cluster is not None:
            size = stack.enter_context(connected(self.cluster, self.workers))
        elif by_default and not _pays(run, budget, LONG_STEPS * self.ends_soon):
            size = 1
        if size == 1 or run.settings.algo != "ppo":
            if self.started:  # only the resumed run told that its learner has workers of its own
                self.started.stop()
            return PPO, Evaluator
        own_parts = {
            name: plugins.find(kind, name) for kind, name in run.settings.env.own_parts.items()
        }
        others = Workers(
            self._pool(size), own_parts, lambda: run.counters.steps, steps_alone=LONG_STEPS
        )
        stack.callback(others.pool.stop)
        if not (by_default and self.ends_soon):
            others.pool.start()  # while rank 0 makes ready, and searches

        def make(*arguments: Any) -> PPO:
            others.steps_alone *= may_end_soon()
            return DataParallelPPO(others, *arguments)

        return make, partial(SharedEvaluator, others)

    def _pool(self, size: int) -> WorkerPool:
        if self.cluster is None:
            return self.started or LocalPool(size)
        from mario.distributed.ray_pool import RayPool

        return RayPool(size)


def _cores() -> int:
    """torch counts no hyperthreads, and heeds OMP_NUM_THREADS."""
    import torch

    return min(usable_cores(), torch.get_num_threads())


def _pays(run: "RunState", budget: Budget, steps_alone: int) -> bool:
    """Other people's environments may not bear being made in another process."""
    from torch import distributed

    steps = budget.steps - run.counters.steps - steps_alone
    long = steps >= LONG_STEPS and budget.seconds >= LONG_SECONDS
    suited = run.agent.task.family != "gymnasium" and run.agent.policy.device.type == "cpu"
    return long and suited and distributed.is_available() and not distributed.is_initialized()
