"""CUDA graphs: a small network's hundreds of kernels, launched as one."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

Function = TypeVar("Function", bound=Callable[..., Any])


def recorded(
    function: Function, device: torch.device, stream: torch.cuda.Stream | None = None
) -> Function:
    """On CUDA, the function's kernels are recorded for each shape of its arguments, and replayed.

    A replay skips the Python, so all that changes must be an argument or lie in a tensor that stays
    where it is. Arguments are tensors and floats, which may be in lists and dicts, and floats
    arrive as tensors. The next call overwrites the results. Graphs that are replayed side by side
    need a `stream` each, since cuBLAS keeps its scratch memory by the stream.
    """
    if device.type != "cuda":
        return function
    return cast(Function, _Graphs(function, stream or torch.cuda.Stream(device)))


class _Graphs:
    def __init__(self, function: Callable[..., Any], stream: torch.cuda.Stream) -> None:
        self._function, self._stream = function, stream
        self._graphs: dict[tuple[object, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        given, structure = tree_flatten(arguments)
        shapes = tuple(getattr(each, "shape", ()) for each in given)
        if shapes not in self._graphs:
            inputs = [self._copy_of(each) for each in given]
            first, graph, later = self._record(tree_unflatten(inputs, structure))
            self._graphs[shapes] = graph, inputs, later
            return first
        graph, inputs, result = self._graphs[shapes]
        for tensor, each in zip(inputs, given, strict=True):
            tensor.copy_(each) if isinstance(each, Tensor) else tensor.fill_(each)
        graph.replay()
        return result

    def _copy_of(self, given: Tensor | float) -> Tensor:
        if isinstance(given, Tensor):
            return given.clone()
        return torch.tensor(float(given), device=self._stream.device)

    def _record(self, arguments: tuple[Any, ...]) -> tuple[Any, torch.cuda.CUDAGraph, Any]:
        """The result of a plain call, in which cuDNN and cuBLAS set up; the graph; its result."""
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            first = self._function(*arguments)
            self._stream.synchronize()
            gc.disable()  # freeing an older graph would spoil the recording
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                return first, graph, self._function(*arguments)
            finally:
                graph.capture_end()
                gc.enable()
