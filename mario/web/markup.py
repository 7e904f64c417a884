"""Small pieces of HTML that the panels share. Each escapes the text that it is given."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from mario.base.shell import command_line


def heading(title: str, meaning: str) -> str:
    return f'<h2>{escape(title)}</h2><p class="meaning">{escape(meaning)}</p>'


def swatch(colour: str | None) -> str:
    return f'<i class="swatch" style="background: {colour or "none"}"></i>'


def address_of(name: str) -> str:
    """The page with that run or group alone."""
    return f"?run={quote(name)}"


def as_text(words: str | Path) -> str:
    """A file's name may hold bytes that are no characters."""
    return escape(str(words).encode(errors="replace").decode())


def command(*words: str | Path) -> str:
    return f"<code>{as_text(command_line(['mario', *map(str, words)]))}</code>"
