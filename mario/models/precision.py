"""Mixed precision on the CPU: matrix products in bfloat16, and all that is kept in float32."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import torch

# Without these instructions torch emulates bfloat16, which is slower than float32. An older
# torch can't say what the processor has, and so keeps to float32.
CPU_HAS_BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and bool(
    torch.cpu.get_capabilities().get("avx512_bf16")
)

_mixed = ContextVar("mixed precision", default=False)


@contextmanager
def mixed_precision(wanted: bool, device: torch.device) -> Iterator[None]:
    """Inside, the blocks of `heavy_products` use bfloat16, on a CPU that has it."""
    token = _mixed.set(wanted and device.type == "cpu" and CPU_HAS_BFLOAT16)
    try:
        yield
    finally:
        _mixed.reset(token)


def heavy_products() -> AbstractContextManager[object]:
    """Marks products that are worth rounding, and that bear it. They may come out as bfloat16."""
    return torch.autocast("cpu", torch.bfloat16) if _mixed.get() else nullcontext()


def product_type() -> torch.dtype:
    """What `heavy_products` multiplies. Whole numbers are best turned into it at once."""
    return torch.bfloat16 if _mixed.get() else torch.float32
