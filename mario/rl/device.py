"""Choosing where the network runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from mario.errors import MarioError, require_choice

WORTH_SHARING = 10_000_000  # parameters times batch size


def choose_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA, then MPS, then the CPU."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    require_choice("device", name, ["auto", *present])
    usable = [device for device, found in present.items() if found]
    if name != "auto" and name not in usable:
        raise MarioError(f"No {name} device was found. Choose from: auto, {', '.join(usable)}.")
    return torch.device(usable[0] if name == "auto" else name)


@contextmanager
def threads_for(network: nn.Module, batch: int) -> Iterator[None]:
    """Keeps a network with little work on one thread.

    More would finish no sooner, and between passes they would spin on the emulators' cores.
    """
    threads = torch.get_num_threads()
    if sum(parameter.numel() for parameter in network.parameters()) * batch < WORTH_SHARING:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
