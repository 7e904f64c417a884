"""`--workers` and `--cluster`: the processes that a run learns in."""

from contextlib import ExitStack
from typing import Any

from mario.base import plugins
from mario.distributed.data_parallel import Workers
from mario.distributed.learners import SharingLearners
from mario.distributed.local_pool import LocalPool
from mario.distributed.ray_runtime import connected
from mario.distributed.workers import WorkerPool
from mario.training.learners import Learners
from mario.training.run import Run


def local_learners(run: Run[Any, Any], size: int, stack: ExitStack) -> Learners:
    """Any workers last as long as the stack."""
    return Learners() if size == 1 else _sharing(run, size, LocalPool(size), stack)


def cluster_learners(
    run: Run[Any, Any], address: str, size: int | None, stack: ExitStack
) -> Learners:
    """By default there is a worker for each of the cluster's cores."""
    size = stack.enter_context(connected(address, size))
    from mario.distributed.ray_pool import RayPool

    return Learners() if size == 1 else _sharing(run, size, RayPool(size), stack)


def _sharing(run: Run[Any, Any], size: int, pool: WorkerPool, stack: ExitStack) -> Learners:
    names = run.settings.env.own_parts.items()
    own_parts = {(kind, name): plugins.find(kind, name) for kind, name in names}
    stack.callback(pool.stop)
    return SharingLearners(size, Workers(pool, own_parts, lambda: run.counters.steps))
