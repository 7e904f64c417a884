"""A WorkerPool of Ray actors, in one of Ray's collective groups."""

import os
import uuid
from datetime import timedelta
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, OutOfMemoryError, RayError
from ray.util.collective.collective import GroupManager
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from torch.distributed import TCPStore, distributed_c10d, init_process_group

from mario.base.console import say
from mario.distributed import process_group, workers
from mario.distributed.learner import Learner
from mario.distributed.workers import WorkerLost


def join(name: str, host: str, port: int, rank: int, size: int, patience: float) -> None:
    """Through the groups' manager, since `init_collective_group` takes no driver as a member.

    The members meet at torch's store, since Ray's own rendezvous fails at an IPv6 address. Ray
    gives torch no time limit, so a hung worker would hold the rest for half an hour.
    """
    usual = distributed_c10d.default_pg_timeout
    distributed_c10d.default_pg_timeout = timeout = timedelta(seconds=patience)
    try:
        with process_group.forming(os.environ.get("GLOO_SOCKET_IFNAME") or _interface()):
            store = TCPStore(host, port, timeout=timeout)
            init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=timeout)
            GroupManager().create_collective_group("gloo", size, rank, name, int(1000 * patience))
    finally:
        distributed_c10d.default_pg_timeout = usual


def _interface() -> str:
    """The one that Ray uses. gloo would go by the host's name, which often means loopback."""
    import psutil  # it comes with Ray

    own = ray.util.get_node_ip_address()
    found = psutil.net_if_addrs().items()
    return next((name for name, each in found if own in [one.address for one in each]), "")


def _other_cores() -> list[str]:
    """For each core of the cluster, its node. One of this node's comes last, since it is busy."""
    here = ray.get_runtime_context().get_node_id()
    nodes = [node for node in ray.nodes() if node["Alive"]]
    nodes.sort(key=lambda node: node["NodeID"] == here)
    return [node["NodeID"] for node in nodes for _ in range(int(node["Resources"].get("CPU", 0)))]


class RayPool:
    threads = 1

    def __init__(self, size: int) -> None:
        """`size` counts this process too."""
        self._size = size
        self._actor_class: Any = ray.remote(num_cpus=1)(Learner)
        self._actors: list[Any] = []
        self._promises: list[Any] = []
        self._store: TCPStore | None = None

    def start(self) -> None:
        self._actors = self._actors or [
            self._actor_class.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True)
            ).remote(self.threads)
            for node in _other_cores()[: self._size - 1]
        ]

    def connect(self, device: str) -> list[str]:
        """The run goes on without any worker that other jobs, or a lost node, leave no core for."""
        self.call("run", [(os.getpid,)] * len(self._actors))
        promises = self._promises
        self._promises, late = ray.wait(
            promises, num_returns=len(promises), timeout=workers.STARTING_SECONDS
        )
        self.results(workers.PATIENCE)
        for number in sorted(map(promises.index, late), reverse=True):
            ray.kill(self._actors.pop(number))
        if (size := len(self._actors) + 1) < self._size:
            say(f"The cluster has cores for only {size} of the {self._size} workers.")
        name, patience = f"mario-{uuid.uuid4().hex}", workers.PATIENCE
        host = ray.util.get_node_ip_address()
        self._store = TCPStore(host, 0, is_master=True, wait_for_workers=False)
        meeting = name, host, self._store.port
        self.call("run", [(join, *meeting, rank, size, patience) for rank in range(1, size)])
        join(*meeting, 0, size, patience)
        self.results(patience)
        return [device] + ["cpu"] * len(self._actors)

    def call(self, method: str, arguments: list[tuple[Any, ...]]) -> None:
        pairs = zip(self._actors, arguments, strict=True)
        self._promises = [actor.answer.remote(method, *own) for actor, own in pairs]

    def results(self, seconds: float) -> list[Any]:
        try:
            return workers.unless_failed(ray.get(self._promises, timeout=seconds))
        except GetTimeoutError:
            raise WorkerLost("it does not answer") from None
        except OutOfMemoryError:
            raise WorkerLost("Ray ended it, as its node was short of memory") from None
        except RayError:
            raise WorkerLost("it died, or its node did") from None

    def stop(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop())
        process_group.leave()
        self._store = None
