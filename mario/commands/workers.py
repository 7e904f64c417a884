"""How many processes a run of PPO learns in."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from mario.base import plugins
from mario.base.cores import usable_cores
from mario.base.errors import MarioError
from mario.distributed.local_pool import LocalPool
from mario.distributed.ray_runtime import connected
from mario.distributed.workers import WorkerPool

if TYPE_CHECKING:
    from mario.algorithms.ppo import PPOMaker
    from mario.evaluation.episodes import Evaluator
    from mario.training.state import RunState

CAN_SHARE_GRADIENTS = sys.platform != "win32"


@dataclass(frozen=True)
class Parallelism:
    workers: int | None = None
    cluster: str | None = None
    runs_for_hours: bool = False  # and so takes every core, unless `workers` says otherwise

    def makers(
        self, run: "RunState", stack: ExitStack
    ) -> tuple["PPOMaker", Callable[..., "Evaluator"]]:
        """Of the run's PPO and its evaluator. Any workers last as long as the stack."""
        from mario.algorithms.ppo import PPO
        from mario.distributed.data_parallel import DataParallelPPO, Workers
        from mario.distributed.shared_evaluator import SharedEvaluator
        from mario.evaluation.episodes import Evaluator

        on_cpu = run.agent.policy.device.type == "cpu"
        every_core = self.runs_for_hours and on_cpu and CAN_SHARE_GRADIENTS
        size = self.workers or (_cores() if every_core else 1)
        if self.cluster is not None:
            size = stack.enter_context(connected(self.cluster, self.workers))
        if size == 1 or run.settings.algo != "ppo":
            return PPO, Evaluator
        if not CAN_SHARE_GRADIENTS:
            raise MarioError(
                "On Windows, PPO learns in one process, whose threads use every core. Leave out "
                "--workers and --cluster, or train under WSL."
            )
        own_parts = {
            name: plugins.find(kind, name) for kind, name in run.settings.env.own_parts.items()
        }
        others = Workers(self._pool(size), own_parts, lambda: run.counters.steps)
        stack.callback(others.pool.stop)
        others.pool.start()  # while rank 0 makes ready, and searches
        return partial(DataParallelPPO, others), partial(SharedEvaluator, others)

    def _pool(self, size: int) -> WorkerPool:
        if self.cluster is None:
            return LocalPool(size)
        from mario.distributed.ray_pool import RayPool

        return RayPool(size)


def _cores() -> int:
    """torch counts no hyperthreads, and heeds OMP_NUM_THREADS."""
    import torch

    return min(usable_cores(), torch.get_num_threads())
