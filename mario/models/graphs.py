"""CUDA graphs: a small network's dozens of kernels, launched as one."""

from collections.abc import Callable
from typing import TypeVar

import torch

from mario.models.policy import Policy

Result = TypeVar("Result")


def can_record(policy: Policy) -> bool:
    """A user's own encoder may do things in Python that a graph would not repeat."""
    return policy.device.type == "cuda" and "own" not in policy.trunk.encoders


def recorded(
    work: Callable[[], Result], stream: torch.cuda.Stream | None = None
) -> Callable[[], Result]:
    """`work` as a CUDA graph, which it takes a trial run to record.

    A replay repeats the kernels and skips the Python. So `work` must find its inputs in the same
    tensors every time, and its results are overwritten by the next replay. Graphs that are replayed
    side by side need a `stream` each, since cuBLAS keeps its scratch memory by the stream.
    """
    graph, stream = torch.cuda.CUDAGraph(), stream or torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()  # cuDNN and cuBLAS set themselves up, which can't be recorded
        stream.synchronize()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            result = work()
        finally:
            graph.capture_end()

    def replay() -> Result:
        graph.replay()
        return result

    return replay
