"""A Group on torch.distributed's default process group."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, reduce

import torch
from torch import Tensor, distributed

from mario.base.environment import with_variables
from mario.distributed.workers import WorkerLost

Layout = tuple[torch.Size, tuple[int, ...], torch.dtype]  # a shape, its strides and the type
SOURCE_LINE = re.compile(r"\[[^]]*:\d+\] ")  # with which gloo begins a message
PEER_IS_GONE = re.compile(r"(closed|reset) by peer|broken pipe", re.IGNORECASE)


@contextmanager
def forming(interface: str) -> Iterator[None]:
    """A process group that is formed inside keeps to this network interface.

    It also leaves alone the way that this process reports exceptions, which torch would change.
    """
    variables = with_variables(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
    own_hook = sys.excepthook
    if not distributed.is_initialized():
        # Members meet under this number. After a failed try it stays raised, which a new worker's
        # is not, and they would never meet again.
        distributed.distributed_c10d._world.group_count = 0
    try:
        with variables, _patient_threads(), _losing():
            yield
    finally:
        sys.excepthook = own_hook


@contextmanager
def _patient_threads() -> Iterator[None]:
    """On Linux, threads that are started inside don't take the core from another when they wake.

    Where every core is busy, gloo's would stop the thread that holds their lock and then spin on
    it for a whole time slice, which makes an average exchange take three times as long.
    """
    usual = sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER
    if usual:
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        if usual and os.sched_getscheduler(0) == os.SCHED_BATCH:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def leave() -> None:
    """Any member that is waiting for this one then fails at once."""
    if distributed.is_initialized():
        distributed.destroy_process_group()


@contextmanager
def _losing() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # gloo has no narrower kind
        said = SOURCE_LINE.sub("", str(error).strip().partition("\n")[0]).rstrip(".")
        if "timed out" in said.lower():
            raise WorkerLost("it does not answer") from None
        if PEER_IS_GONE.search(said):
            raise WorkerLost("its connection closed") from None
        raise WorkerLost(f"torch.distributed says: {said}") from None


@lru_cache(maxsize=16)
def _bucket(device: str, *layouts: Layout) -> tuple[Tensor, list[Tensor]]:
    """A flat tensor, and views of it that tensors of these layouts are copied to as they lie."""
    sizes = [shape.numel() for shape, _, _ in layouts]
    dtype = reduce(torch.promote_types, (each for _, _, each in layouts))
    flat, views = torch.empty(sum(sizes), dtype=dtype, device=device), []
    for part, (shape, strides, _) in zip(flat.split(sizes), layouts, strict=True):
        gapless = torch.empty_like(torch.empty_strided(shape, strides))
        views.append(part.as_strided(shape, gapless.stride()))
    return flat, views


def _all_reduce(flat: Tensor) -> None:
    with _losing():
        distributed.all_reduce(flat)


def _broadcast(flat: Tensor) -> None:
    with _losing():
        distributed.broadcast(flat, 0)


class ProcessGroup:
    """A call's tensors cross as one, since each message has a high fixed cost."""

    def __init__(self) -> None:
        self.size = distributed.get_world_size()
        self._device = "cuda" if distributed.get_backend() == "nccl" else "cpu"

    def average(self, tensors: Sequence[Tensor]) -> None:
        self._exchange(tensors, lambda flat: _all_reduce(flat.div_(self.size)))

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by that of rank 0."""
        self._exchange(tensors, _broadcast)

    def pool(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        means = mean.cpu().double()  # a difference of squares needs the digits, which MPS lacks
        self.average([both := torch.stack([means, variance.cpu() + means.square()])])
        return both[0].to(mean), (both[1] - both[0].square()).clamp(min=0).to(variance)

    @torch.no_grad()
    def _exchange(self, tensors: Sequence[Tensor], collective: Callable[[Tensor], object]) -> None:
        """Every member's tensors are laid out alike."""
        layouts = ((tensor.shape, tensor.stride(), tensor.dtype) for tensor in tensors)
        flat, views = _bucket(self._device, *layouts)
        torch._foreach_copy_(views, [*tensors])
        collective(flat)
        torch._foreach_copy_([*tensors], views)
