"""Checking what a user wrote against the types of the settings, and laying it over them."""

import dataclasses
import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from mario.base.errors import MarioError, nearest
from mario.base.numbers import parse_count
from mario.config.file import Document, nested
from mario.config.settings import Lesson, S, Settings

# Settings that follow from the target and the flags, or that the run itself moves on.
DERIVED = ("target", "curriculum", "lesson", "stages")


def apply(tables: Document, settings: S, source: str) -> S:
    """`source` names where the tables came from, for messages."""
    kinds = get_type_hints(type(settings), include_extras=True)
    given = {name: table for name, table in tables.items() if name != "curriculum"}
    with blaming(source):
        _refuse_unknown(given, kinds.keys() - set(DERIVED), "", type(settings))
        changes = {
            name: _changed(getattr(settings, name), value, kinds[name], name, type(settings))
            for name, value in given.items()
        }
    checks = given.get("evaluation", {})
    if "every" in checks and "stretch" not in checks:
        changes["evaluation"] = dataclasses.replace(changes["evaluation"], stretch=False)
    return dataclasses.replace(settings, **changes)


def lessons(written: Any) -> tuple[Lesson, ...]:
    tables = _checked(written, list[dict[str, Any]], "curriculum")
    return tuple(
        _changed(Lesson(), nested(each), Lesson, "curriculum", Settings) for each in tables
    )


def flag(name: str, value: Any, kind: Any) -> Any:
    """A flag's value, as a file or `--set` gave it."""
    if name in ("until", "target") and isinstance(value, int | float):
        value = str(value)  # 0.9 is as natural as "0.9"
    if name != "guide":  # whose "none" is a guide
        value = _as_meant(value, kind, name)
    return _checked(value, kind, name)


def refuse_misspelt_flags(tables: Document, flags: Collection[str]) -> None:
    """A key that is no flag may be one of a recipe's settings, unless it is nearly a flag."""
    for key, value in tables.items():
        meant = difflib.get_close_matches(key.lower(), flags, n=1, cutoff=0.8)
        if meant and not isinstance(value, dict):
            raise MarioError(f"unknown key {key!r}. The nearest valid one is {meant[0]!r}.")


@contextmanager
def blaming(source: str) -> Iterator[None]:
    try:
        yield
    except MarioError as error:
        raise MarioError(f"{source}: {error}") from None


def _changed(now: Any, value: Any, kind: Any, name: str, within: type) -> Any:
    if not dataclasses.is_dataclass(kind):
        _refuse_unstorable(value, name)
        return _checked(_as_meant(value, kind, name), kind, name)
    table, hints = _checked(value, dict[str, Any], name), get_type_hints(kind)
    _refuse_unknown(table, hints, f"{name}.", within)
    for key, each in table.items():
        _refuse_unstorable(each, f"{name}.{key}")
    meant = {key: _as_meant(each, hints[key], f"{name}.{key}") for key, each in table.items()}
    return _checked(dataclasses.asdict(now) | meant, kind, name)


def _as_meant(value: Any, hint: Any, name: str) -> Any:
    """Where a whole number is wanted, `1e6` and `"100k"` are one. TOML's null is `"none"`."""
    hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    if type(None) in get_args(hint) and str(value).lower() == "none":
        return None
    if hint in (int, int | None) and isinstance(value, str | float):
        return parse_count(name, value)
    return value


def _refuse_unstorable(value: Any, name: str) -> None:
    """A checkpoint holds only primitives, and TOML also has dates."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _refuse_unstorable(part, name)
    elif not isinstance(value, str | int | float | None):
        raise MarioError(
            f"{name} can't hold the {type(value).__name__} {value}: only numbers, text and lists. "
            "Put it in quotes."
        )


def _refuse_unknown(table: Document, keys: Collection[str], prefix: str, within: type) -> None:
    for key in table:
        if key not in keys:
            everywhere = _dotted_names(within) | {name: prefix + name for name in keys}
            meant = everywhere[nearest(key.lower(), everywhere)]
            raise MarioError(f"unknown key {prefix + key!r}. The nearest valid one is {meant!r}.")


def _dotted_names(kind: type) -> dict[str, str]:
    """The full name of each table and setting, since a key may be in the wrong table."""
    names = {name: name for name in get_type_hints(kind) if name not in DERIVED}
    for title, table in get_type_hints(kind).items():
        for field in dataclasses.fields(table) if dataclasses.is_dataclass(table) else ():
            names.setdefault(field.name, f"{title}.{field.name}")
    return names


def _checked(value: Any, kind: Any, name: str) -> Any:
    try:
        return msgspec.convert(value, kind, dec_hook=lambda wanted, text: wanted(text))
    except msgspec.ValidationError as error:
        raise MarioError(f"bad value for {name}: {str(error).replace('$.', '')}.") from None
