"""Giving the heap's free pages back to the system, which glibc only does at its top."""

import ctypes
import sys
import time

# Pages that are wanted again have to be faulted in, so it is done seldom, and to a large process.
SECONDS_BETWEEN, LARGE_KILOBYTES = 3, 500_000

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_due = time.monotonic() + SECONDS_BETWEEN


def trim_now_and_then() -> None:
    """Saved states that outlive the tensors around them leave holes, larger in all than they."""
    global _due
    if sys.platform == "linux" and _trim is not None and time.monotonic() >= _due:
        import resource

        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > LARGE_KILOBYTES:
            _trim(0)
        _due = time.monotonic() + SECONDS_BETWEEN
