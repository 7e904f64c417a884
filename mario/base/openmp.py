"""Keeping torch's threads from fighting other programs."""

import os


def spin_briefly() -> None:
    """Call before torch is imported, which is when OpenMP reads this.

    By default an idle thread spins for milliseconds. With any other program busy, it holds the core
    that its partner needs, and a small network trains about nine times slower.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "4000")
