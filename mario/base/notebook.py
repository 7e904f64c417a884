"""Showing things in a notebook."""

import base64
import sys
from html import escape
from pathlib import Path

LARGEST_EMBEDDED = 20 << 20  # bytes; a notebook stores what it shows
TAGS = {
    ".png": '<img src="data:image/png;base64,{}">',
    ".gif": '<img src="data:image/gif;base64,{}">',
    ".mp4": '<video src="data:video/mp4;base64,{}" controls muted autoplay></video>',
}


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def embedded(words: str, file: Path | None) -> str:
    """HTML of the words, and of a picture or a video if that is there."""
    html = f'<pre style="white-space: pre-wrap">{escape(words)}</pre>'
    if file is None or not file.is_file() or file.stat().st_size > LARGEST_EMBEDDED:
        return html
    return html + TAGS[file.suffix.lower()].format(base64.b64encode(file.read_bytes()).decode())


class Bar:
    """A progress bar that changes in place."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        self._handle, self._shown = DisplayHandle(), False

    def show(self, words: str, share: float | None) -> None:
        """Without a share, it shows only that work goes on."""
        value = "" if share is None else f' value="{share:.3f}"'
        html = f'<progress{value} style="width: 100%"></progress><br><code>{escape(words)}</code>'
        send = self._handle.update if self._shown else self._handle.display
        send({"text/html": html, "text/plain": words}, raw=True)
        self._shown = True
