"""A Ray cluster of two one-core nodes, on loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, on every system


@contextmanager
def two_nodes() -> Iterator[str]:
    """Yields its address.

    It does without Ray's API server, which asks cloud providers' metadata addresses where it is
    running even when the dashboard and usage reporting are off.
    """
    with patch.dict(os.environ, {"RAY_USAGE_STATS_ENABLED": "0"} | LOOPBACK_ONLY):
        from ray._private import node, ray_constants
        from ray.cluster_utils import Cluster

        small: dict[str, Any] = {"num_cpus": 1, "node_ip_address": "127.0.0.1"}
        small["object_store_memory"] = 200 << 20
        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(node.Node, "start_api_server"),
        ):
            cluster = Cluster(True, head_node_args=small | {"include_dashboard": False})
            try:
                cluster.add_node(**small)
                yield cluster.address
            finally:
                cluster.shutdown()
