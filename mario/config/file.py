"""Settings as people write them: a `--config` file, or a line of one in `--set KEY=VALUE`."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mario.base.errors import MarioError
from mario.base.text import read_text

Document = dict[str, Any]  # flags and tables, by name

BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
FREE_TABLE = "arguments"  # whose keys are another program's, and so stay as they are spelt


def read(path: Path) -> Document:
    try:
        return nested(tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MarioError(f"{path} is not valid TOML: {error}.") from None


def assignment(text: str) -> Document:
    """`ppo.gamma=0.98`. The value is TOML, but a word needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals and value):
        raise MarioError(f"--set takes KEY=VALUE, such as ppo.gamma=0.98, not {text!r}.")
    spelt = (
        value.lower() if value in ("True", "False") else re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", value)
    )
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return nested({key: tomllib.loads(f"value = {spelt}")["value"]})
    return nested({key: value})


def nested(given: Mapping[str, Any]) -> Document:
    """Keys may have dots for tables, and hyphens as flags do."""
    document: Document = {}
    for key, value in given.items():
        name, dot, rest = str(key).partition(".")
        name, value = name.replace("-", "_"), {rest: value} if dot else value
        if isinstance(value, Mapping) and name != FREE_TABLE:
            value = nested(value)
        document = merged(document, {name: _plain(value)})
    return document


def merged(under: Document, over: Document) -> Document:
    tables = [
        key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)
    ]
    return under | over | {key: merged(under[key], over[key]) for key in tables}


def flattened(document: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value, with its dotted key."""
    for key, value in document.items():
        if isinstance(value, dict) and key != FREE_TABLE:
            yield from flattened(value, f"{prefix}{_key(key)}.")
        else:
            yield prefix + _key(key), value


def lines(document: Document) -> list[str]:
    """The document as TOML."""
    return [f"{key} = {literal(value)}" for key, value in flattened(document)]


def literal(value: Any) -> str:
    """A value as TOML writes it on one line. TOML has no null, so that is the word "none"."""
    if isinstance(value, dict):
        pairs = (
            f"{_key(key)} = {literal(part)}" for key, part in value.items() if part is not None
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps("none" if value is None else value, ensure_ascii=False)


def _key(key: str) -> str:
    return key if BARE_KEY.fullmatch(key) else literal(key)


def _plain(value: Any) -> Any:
    """From Python, a value may be a tuple or one of NumPy's."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    return [*map(_plain, value)] if isinstance(value, list | tuple) else value
