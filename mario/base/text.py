"""Reading the text files that people write: settings, routes and levels."""

import io
import json
from pathlib import Path

from mario.base.errors import MarioError
from mario.base.files import read_limited

LARGEST_FILE = 1 << 20


def read_text(path: Path) -> str:
    """The text of a file of up to 1 MB, with no byte order mark and "\\n" as its line ending.

    The file may be UTF-8, or the UTF-16 that PowerShell's `>` writes. A MarioError names the file.
    """
    data = read_limited(path, LARGEST_FILE)
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise MarioError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
