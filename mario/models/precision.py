"""Mixed precision: matrix products in bfloat16, and all that is kept in float32."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import torch

# Without these instructions torch emulates bfloat16, which is slower than float32. An older
# torch can't say what the processor has, and so keeps to float32.
CPU_HAS_BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and bool(
    torch.cpu.get_capabilities().get("avx512_bf16")
)

_mixed_on = ContextVar("the kind of device that has mixed precision", default="")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and CPU_HAS_BFLOAT16


@contextmanager
def mixed_precision(wanted: bool, device: torch.device) -> Iterator[None]:
    """Inside, the blocks of `heavy_products` use bfloat16, if the device has it."""
    token = _mixed_on.set(device.type if wanted and has_bfloat16(device) else "")
    try:
        yield
    finally:
        _mixed_on.reset(token)


def heavy_products() -> AbstractContextManager[object]:
    """Marks products that are worth rounding, and that bear it. They may come out as bfloat16."""
    if device := _mixed_on.get():
        # A CUDA graph must round the weights at every replay, and not find them in a cache.
        return torch.autocast(device, torch.bfloat16, cache_enabled=False)
    return nullcontext()


def product_type() -> torch.dtype:
    """The type that `heavy_products` work in."""
    return torch.bfloat16 if _mixed_on.get() else torch.float32
