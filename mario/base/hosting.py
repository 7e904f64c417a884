"""Running a web application on a thread, for the learner and the dashboard."""

import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from mario.base.errors import MarioError


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def names_loopback(host_header: str) -> bool:
    """Any web page can point a name of its own at 127.0.0.1. Its requests then carry that name."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname)
    except ValueError:
        return False


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise MarioError(
            f"Can't listen on {host}, port {port}: {error}. Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


@contextmanager
def hosted(application: Any, listener: socket.socket) -> Iterator[str]:
    """Yields the address. Signals stay with the main thread."""
    import uvicorn

    config = uvicorn.Config(application, log_level="error", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    host, port, *_ = listener.getsockname()
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        server.should_exit = True
        thread.join()
