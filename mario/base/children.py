"""An object in a child process, whose methods are called down a line.

The process is not `multiprocessing`'s, which would run the user's script again in it.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from mario.base.errors import MarioError

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

SERVE = "from mario.base.children import serve; serve()"
DIED = "A process that runs environments died, perhaps for want of memory. Try fewer --num-envs."


class ChildDied(MarioError):
    pass


def serve() -> None:
    """A child's life. It ends when its parent does, because that closes the line."""
    line, served = Connection(int(sys.argv[1])), None
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = line.recv()
            result = None
            error: Exception | None = None
            try:
                if served is None:
                    served = method(*arguments)
                else:
                    result = getattr(served, method)(*arguments)
            except MarioError as raised:
                error = MarioError(str(raised))
            except Exception:
                error = RuntimeError(traceback.format_exc())
            # Not `send`, which would move tensors to shared memory.
            line.send_bytes(pickle.dumps((result, error)))


def _handing_over(line: int) -> dict[str, Any]:
    """Popen's arguments for a child that gets this line, and no Ctrl-C: its parent saves first."""
    if sys.platform == "win32":
        os.set_handle_inheritable(line, True)
        handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [line]})
        return {"startupinfo": handles, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"pass_fds": [line], "start_new_session": True}


class Child:
    """Each `build` or `send` is answered, and `receive` takes the answer."""

    def __init__(self, threads: int = 1) -> None:
        self.line, theirs = Pipe()
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", SERVE, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": str(threads)},
                stdin=subprocess.DEVNULL,
                stdout=2,  # results alone go to stdout
                **_handing_over(theirs.fileno()),
            )

    def build(self, make: Callable[..., object], *arguments: Any) -> None:
        """Have it make the object. This comes first, and once."""
        self.send(make, *arguments)

    def send(self, method: str | Callable[..., object], *arguments: Any) -> None:
        with suppress(ConnectionError):  # which `receive` reports
            self.line.send_bytes(cloudpickle.dumps((method, arguments)))

    def receive(self) -> Any:
        try:
            result, error = self.line.recv()
        except (EOFError, ConnectionError):
            raise ChildDied(DIED) from None
        if error is not None:
            raise error
        return result

    def ask(self, method: str, *arguments: Any) -> Any:
        self.send(method, *arguments)
        return self.receive()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.line.close()
