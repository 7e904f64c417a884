"""A WorkerPool of processes on this machine.

They are not `multiprocessing`'s, which would run the user's script again in each.
"""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from mario.base.cores import usable_cores
from mario.base.imports import load_torch
from mario.distributed import workers
from mario.distributed.workers import WorkerLost

SERVE = "from mario.distributed.local_pool import serve; serve()"
LOOPBACK = 1  # the interface's index


def serve() -> None:
    """A worker's life. It ends when the main process does, because that closes the line."""
    load_torch("mario.distributed.learner")
    from mario.distributed.learner import Learner

    descriptor, threads = map(int, sys.argv[1:])
    learner = Learner(threads)
    with socket.socket(fileno=descriptor).makefile("rwb") as line, suppress(EOFError, OSError):
        while True:
            pickle.dump(learner.answer(*pickle.load(line)), line)
            line.flush()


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
        self._workers: list[tuple[socket.socket, Any]] = []  # each one's socket, and it as a file
        self._open = ExitStack()

    def start(self) -> None:
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": str(self.threads)}
        while len(self._workers) < self._size - 1:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", SERVE, str(theirs.fileno()), str(self.threads)],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # results alone go to stdout
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # so Ctrl-C reaches only rank 0, which saves first
                )
            self._open.enter_context(ours)
            self._open.enter_context(process)
            self._open.callback(process.kill)
            self._workers.append((ours, ours.makefile("rb")))

    def connect(self, device: str) -> list[str]:
        import torch

        from mario.distributed.process_group import leave

        ranks = range(self._size)
        devices = [device] * self._size
        if device == "cuda":
            first, count = torch.cuda.current_device(), torch.cuda.device_count()
            devices = [f"cuda:{(first + rank) % count}" for rank in ranks]
        self.call("run", [(os.getpid,)] * len(self._workers))
        self.results(workers.STARTING_SECONDS)
        folder = Path(self._open.enter_context(tempfile.TemporaryDirectory()))
        alike = devices, workers.PATIENCE
        self.call("run", [(join, folder, rank, *alike) for rank in ranks[1:]])
        join(folder, 0, *alike)
        self._open.callback(leave)
        self.results(workers.PATIENCE)
        return devices

    def call(self, method: str, arguments: list[tuple[Any, ...]]) -> None:
        for (ours, _), own in zip(self._workers, arguments, strict=True):
            with _waiting(ours, workers.PATIENCE):
                ours.sendall(cloudpickle.dumps((method, *own)))

    def results(self, seconds: float) -> list[Any]:
        results = []
        for ours, line in self._workers:
            with _waiting(ours, seconds):
                results.append(pickle.load(line))
        return workers.unless_failed(results)

    def stop(self) -> None:
        while self._workers:
            self._workers.pop()[1].close()
        self._open.close()


@contextmanager
def _waiting(ours: socket.socket, seconds: float) -> Iterator[None]:
    ours.settimeout(seconds)
    try:
        yield
    except TimeoutError:
        raise WorkerLost("it does not answer") from None
    except (EOFError, OSError, pickle.UnpicklingError):
        raise WorkerLost("it died, perhaps for want of memory") from None
