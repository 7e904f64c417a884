"""Starting Ray, or joining a cluster, without its reporting home."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

from mario.base.cores import usable_cores
from mario.base.errors import MarioError
from mario.base.extras import require_extra

QUIET = {"RAY_USAGE_STATS_ENABLED": "0"}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, on every system


@contextmanager
def private_head() -> Iterator[None]:
    """A Ray head that is started inside this keeps to loopback.

    It does without its API server, which asks cloud providers' metadata addresses where it is
    running even when the dashboard and usage reporting are off.
    """
    with patch.dict(os.environ, QUIET | LOOPBACK_ONLY):
        from ray._private import node, ray_constants

        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(node.Node, "start_api_server"),
        ):
            yield


@contextmanager
def connected(address: str | None, workers: int | None) -> Iterator[int]:
    """Joins the cluster, or starts a local Ray. Yields the number of workers to use."""
    require_extra("cluster", "PPO with --workers or --cluster")
    if address is None:
        with private_head():
            _init("local", num_cpus=workers or usable_cores(), include_dashboard=False)
    else:
        _require_listening(address)
        with patch.dict(os.environ, QUIET):
            _init(address)
    import ray

    try:
        with redirect_stdout(sys.stderr):  # where Ray would print its news of a lost worker
            yield workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
    finally:
        ray.shutdown()


def _init(address: str, **options: Any) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise MarioError(f"Ray ({address}) can't be used: {' '.join(str(error).split())}") from None


def _require_listening(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise MarioError(f"--cluster takes auto, or the HOST:PORT of a Ray head, not {address!r}.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise MarioError(f"No Ray cluster answers at {address}: {error}.") from None
