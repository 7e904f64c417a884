"""How many threads compute. Nothing else sets torch's number."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import nn

from mario.base.cores import keeping_to, usable_cores

WORTH_SHARING = 10_000_000  # parameters times batch size

_taken = ContextVar("threads", default=0)


def usable_threads() -> int:
    """As many as torch has, or had until `threads_for` took them.

    torch counts no hyperthreads, and heeds OMP_NUM_THREADS.
    """
    return _taken.get() or torch.get_num_threads()


def every_core() -> int:
    """A number of workers that keeps the machine busy, with one thread each."""
    return min(usable_cores(), usable_threads())


@contextmanager
def on_threads(threads: int) -> Iterator[None]:
    """Inside, torch, the native layers and any emulators that are made keep to so many."""
    with keeping_to(threads), _torch_on(min(threads, torch.get_num_threads())):
        yield


@contextmanager
def threads_for(network: nn.Module, batch: int) -> Iterator[None]:
    """Keeps torch on one thread, if it has little of the network's work to do.

    More would finish no sooner, and between passes they would spin on the emulators' cores.
    """
    little = _weights_in_torch(network) * batch < WORTH_SHARING
    token = _taken.set(usable_threads())
    try:
        with _torch_on(1 if little else torch.get_num_threads()):
            yield
    finally:
        _taken.reset(token)


@contextmanager
def _torch_on(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _weights_in_torch(module: nn.Module) -> int:
    """Those that neither the native core nor a GPU multiplies."""
    if getattr(module, "fusable", False):
        return 0
    own = sum(each.numel() for each in module.parameters(recurse=False) if each.is_cpu)
    return own + sum(map(_weights_in_torch, module.children()))
