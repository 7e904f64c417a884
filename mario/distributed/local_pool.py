"""A WorkerPool of processes on this machine."""

import socket
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from mario.base.children import Child, ChildDied
from mario.base.cores import usable_cores
from mario.base.imports import load_torch
from mario.distributed import workers
from mario.distributed.workers import WorkerLost

LOOPBACK = 1  # the interface's index


def make_learner(threads: int) -> object:
    load_torch("mario.distributed.learner")
    from mario.distributed.learner import Learner

    return Learner(threads)


def join(folder: Path, rank: int, devices: list[str], patience: float) -> None:
    """NCCL needs a GPU for each rank. Where they share one, gloo carries the gradients."""
    import torch

    from mario.distributed.process_group import forming

    own_gpus = devices[0].startswith("cuda") and len(set(devices)) == len(devices)
    if devices[rank].startswith("cuda"):
        torch.cuda.set_device(devices[rank])
    with forming(socket.if_indextoname(LOOPBACK)):
        torch.distributed.init_process_group(
            "nccl" if own_gpus else "gloo",
            store=torch.distributed.FileStore(str(folder / "store"), len(devices)),
            rank=rank,
            world_size=len(devices),
            timeout=timedelta(seconds=patience),
        )


class LocalPool:
    def __init__(self, size: int) -> None:
        """`size` counts this process too."""
        self._size, self.threads = size, max(1, usable_cores() // size)
        self._workers: list[Child] = []
        self._open = ExitStack()

    def start(self) -> None:
        while len(self._workers) < self._size - 1:
            worker = self._open.enter_context(closing(Child(self.threads)))
            _limit_stalls(worker, workers.PATIENCE)
            worker.build(make_learner, self.threads)
            self._workers.append(worker)

    def connect(self, device: str) -> list[str]:
        import torch

        from mario.distributed.process_group import leave

        ranks = range(self._size)
        devices = [device] * self._size
        if device == "cuda":
            first, count = torch.cuda.current_device(), torch.cuda.device_count()
            devices = [f"cuda:{(first + rank) % count}" for rank in ranks]
        self.results(workers.STARTING_SECONDS)  # of `build`
        folder = Path(self._open.enter_context(tempfile.TemporaryDirectory()))
        alike = devices, workers.PATIENCE
        self.call("run", [(join, folder, rank, *alike) for rank in ranks[1:]])
        join(folder, 0, *alike)
        self._open.callback(leave)
        self.results(workers.PATIENCE)
        return devices

    def call(self, method: str, arguments: list[tuple[Any, ...]]) -> None:
        for worker, own in zip(self._workers, arguments, strict=True):
            with _reporting_loss():
                worker.send("answer", method, *own)

    def results(self, seconds: float) -> list[Any]:
        results = []
        for worker in self._workers:
            with _reporting_loss():
                if not worker.line.poll(seconds):
                    raise TimeoutError
                results.append(worker.receive())
        return workers.unless_failed(results)

    def stop(self) -> None:
        self._workers = []
        self._open.close()


def _limit_stalls(worker: Child, seconds: float) -> None:
    """A long message that stands still for so long, in either direction, is a BlockingIOError."""
    with socket.fromfd(worker.line.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as line:
        for direction in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            line.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", int(seconds), 0))


@contextmanager
def _reporting_loss() -> Iterator[None]:
    try:
        yield
    except (TimeoutError, BlockingIOError):
        raise WorkerLost("it does not answer") from None
    except (ChildDied, OSError):
        raise WorkerLost("it died, perhaps for want of memory") from None
