"""Importing torch in a process that is ours alone."""

import gc
import importlib


def load_torch(module: str) -> None:
    """Import torch's many objects so that the garbage collector passes them over, even at exit."""
    gc.disable()
    importlib.import_module(module)
    gc.freeze()
    gc.enable()
