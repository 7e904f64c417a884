"""Taking a user's folders out of what is to be published."""

import re
from dataclasses import is_dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from mario.agent.checkpoint import Checkpoint

# A path from the root, a drive or a home folder. It may be one of a list, follow a game's name, or
# stand on either side of the @ between a ROM and its game file.
ABSOLUTE_PATH = re.compile(
    r"(?:^|(?<=,)|(?<=lost:)|(?<=\.nes@)|(?<=\.zip@))\s*"
    r"((?:~[^/\\,]*|[A-Za-z]:)?[/\\](?:(?!(?<=\.nes|\.zip)@)[^,])*)",
    re.IGNORECASE,
)


def without_folders(stored: Checkpoint) -> Checkpoint:
    """The checkpoint, with its settings, its commands and its recipe's state shortened."""
    parts = ("settings", "recipe_settings", "history", "state")
    return replace(stored, **{part: shortened(getattr(stored, part)) for part in parts})


def shortened(value: Any) -> Any:
    """The same data, with each absolute path in it cut to its last name."""
    if isinstance(value, str):
        return ABSOLUTE_PATH.sub(lambda found: _last_name(found[1]), value)
    if isinstance(value, dict):
        return {key: shortened(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(shortened, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **shortened(vars(value)))
    return value


def _last_name(text: str) -> str:
    """A folder keeps its slash, which marks a set of levels. A home folder would name its user."""
    path = PureWindowsPath(text)  # which reads both kinds of slash
    name = "~" if path == PureWindowsPath(Path.home()) else path.name
    return f"{name}/" if text.endswith("/") else name
