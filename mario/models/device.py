"""Choosing where the network runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mario.base.console import say
from mario.base.errors import MarioError, require_choice

Network = TypeVar("Network", bound=nn.Module)

quick_paths = ContextVar("quick paths", default=True)


def choose_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA, then MPS, then the CPU: the first that works."""
    if name == "cpu":  # without looking for a GPU, which would start its driver
        return torch.device(name)
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    require_choice("device", name, ["auto", *present])
    usable = [device for device, found in present.items() if found]
    if name != "auto" and name not in usable:
        raise MarioError(f"No {name} device was found. Choose from: auto, {', '.join(usable)}.")
    for device in usable if name == "auto" else [name]:
        if not (fault := _fault_of(device)):
            break
        if name != "auto":
            raise MarioError(f"{fault} Use --device cpu, or install a torch that supports it.")
        _say_once(f"{fault} It is passed over.")
    return torch.device(device)


def _fault_of(device: str) -> str | None:
    """A GPU may be found, and yet be older than any that this torch has kernels for."""
    try:
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError) as error:
        return f"This torch can't run on the {device} device ({str(error).splitlines()[0]})."
    return None


_say_once = cache(say)


def place(network: Network, device: torch.device) -> Network:
    """Off the CPU, weights are made contiguous: MPS misreads others, and raises no error."""
    network.to(device)
    if (
        device.type == "cuda"
    ):  # TF32 would round convolutions to 10 bits, and change a policy's play
        torch.backends.cudnn.allow_tf32 = False
    if device.type != "cpu":
        for parameter in network.parameters():
            parameter.data = parameter.data.contiguous()
    return network


def to_device(arrays: list[np.ndarray], device: torch.device) -> list[Tensor]:
    """In one transfer, whose fixed cost is most of what small arrays pay."""
    if device.type == "cpu":
        return [torch.from_numpy(array) for array in arrays]
    return _packed_transfer(arrays, device)


def _packed_transfer(arrays: list[np.ndarray], device: torch.device) -> list[Tensor]:
    starts = np.cumsum([0, *(-(-array.nbytes // 8) * 8 for array in arrays)]).tolist()  # aligned
    packed = np.empty(starts[-1], np.uint8)
    places = [
        slice(start, start + array.nbytes) for start, array in zip(starts, arrays, strict=False)
    ]
    for place, array in zip(places, arrays, strict=True):
        packed[place] = array.ravel().view(np.uint8)
    moved = torch.from_numpy(packed).to(device)
    return [
        moved[place].view(torch.from_numpy(array).dtype).view(array.shape)
        for place, array in zip(places, arrays, strict=True)
    ]


def to_floats(tensors: dict[str, Tensor]) -> dict[str, float]:
    """With one wait for the device."""
    return dict(zip(tensors, torch.stack(list(tensors.values())).tolist(), strict=True))


@contextmanager
def plain_torch() -> Iterator[None]:
    """Inside, networks keep off our own kernels, so that they can be traced."""
    token = quick_paths.set(False)
    try:
        yield
    finally:
        quick_paths.reset(token)
