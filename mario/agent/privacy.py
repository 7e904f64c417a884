"""Taking a user's folders out of a checkpoint that is to be published."""

import re
from dataclasses import is_dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from mario.agent.checkpoint import Checkpoint

# A path from the root, a drive or a home folder. It may be one of a list, or follow a game's name.
ABSOLUTE_PATH = re.compile(r"(?:^|(?<=,)|(?<=lost:))\s*((?:~[^/\\,]*|[A-Za-z]:)?[/\\][^,]*)")


def without_folders(stored: Checkpoint) -> Checkpoint:
    """Each absolute path in its settings, its commands and its state is cut to its last name."""
    parts = ("settings", "recipe_settings", "history", "state")
    return replace(stored, **{part: _shortened(getattr(stored, part)) for part in parts})


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        return ABSOLUTE_PATH.sub(lambda found: _last_name(found[1]), value)
    if isinstance(value, dict):
        return {key: _shortened(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_shortened, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_shortened(vars(value)))
    return value


def _last_name(text: str) -> str:
    """A folder keeps its slash, which marks a set of levels. A home folder would name its user."""
    path = PureWindowsPath(text)  # which reads both kinds of slash
    name = "~" if path == PureWindowsPath(Path.home()) else path.name
    return f"{name}/" if text.endswith("/") else name
