"""The one exception that users see, and warnings."""

import difflib
import logging
from collections.abc import Collection
from functools import cache


class MarioError(Exception):
    """Bad input, or a run that can't go on. The message says why, and what to do next."""


@cache
def warn_once(message: str) -> None:
    logging.getLogger("mario").warning("%s", message)


def nearest(word: str, choices: Collection[str]) -> str:
    return difflib.get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise MarioError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def require_range(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise MarioError(f"{what} must be between {low:,} and {high:,}, not {value:,}.")
