"""Joining a Ray cluster, without its reporting home."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from mario.base.environment import with_variables
from mario.base.errors import MarioError
from mario.base.extras import require_extra


@contextmanager
def connected(address: str, workers: int | None) -> Iterator[int]:
    """Joins the cluster. Yields the number of workers to use."""
    require_extra("cluster", "--cluster")
    _require_listening(address)
    with with_variables(RAY_USAGE_STATS_ENABLED="0"):
        _init(address)
    import ray

    try:
        with redirect_stdout(sys.stderr):  # where Ray would print its news of a lost worker
            yield workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
    finally:
        ray.shutdown()


def _init(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise MarioError(f"Ray ({address}) can't be used: {' '.join(str(error).split())}") from None


def _require_listening(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    bare_ipv6 = ":" in host and not host.startswith("[")
    if bare_ipv6 or not (host and port.isdecimal() and int(port) < 2**16):
        raise MarioError(
            f"--cluster takes auto, or the HOST:PORT of a Ray head, not {address!r}. "
            "An IPv6 host goes in brackets: [::1]:6379."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise MarioError(f"No Ray cluster answers at {address}: {error}.") from None
