"""Settings from a TOML file: `--config`."""

import dataclasses
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from mario.base.errors import MarioError, nearest
from mario.base.numbers import parse_count
from mario.base.text import read_text
from mario.config.settings import Lesson, Settings

TABLES: dict[str, Any] = {
    name: hint for name, hint in get_type_hints(Settings).items() if dataclasses.is_dataclass(hint)
}

T = TypeVar("T")


def read(path: Path, flags: dict[str, Any]) -> dict[str, Any]:
    """Gives the file's flags by name, and its tables under `tables`. `flags` holds their types."""
    text = read_text(path)
    try:
        return _parse(tomllib.loads(text), flags)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MarioError(f"{path} is not valid TOML: {error}.") from None
    except MarioError as error:
        raise MarioError(f"{path}: {error}") from None


def apply(tables: dict[str, Any], settings: Settings) -> Settings:
    changes = {
        name: _checked(dataclasses.asdict(getattr(settings, name)) | table, TABLES[name], name)
        for name, table in tables.items()
        if name in TABLES
    }
    return dataclasses.replace(settings, **changes)


def _parse(document: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {"tables": {}}
    for key, value in _known(document, [*flags, *TABLES, "curriculum"], "").items():
        if key == "curriculum":
            lessons = _checked(value, list[dict[str, Any]], key)
            result["tables"][key] = tuple(
                _checked(_table(each, Lesson, key), Lesson, key) for each in lessons
            )
        elif key in TABLES:
            result["tables"][key] = _table(value, TABLES[key], key)
            _checked(result["tables"][key], TABLES[key], key)
        else:
            value = str(value) if key == "until" else value  # 0.9 is as natural as "0.9"
            result[key] = _checked(_counted(value, flags[key], key), flags[key], key)
    return result


def _table(value: Any, kind: Any, name: str) -> dict[str, Any]:
    hints = get_type_hints(kind)
    table = _known(_checked(value, dict[str, Any], name), hints, f"{name}.")
    _refuse_dates(table, name)
    return {key: _counted(each, hints[key], f"{name}.{key}") for key, each in table.items()}


def _counted(value: Any, hint: Any, name: str) -> Any:
    """Where a whole number is wanted, `1e6` and `"100k"` are one."""
    wanted = hint in (int, int | None) and isinstance(value, str | float)
    return parse_count(name, value) if wanted else value


def _refuse_dates(value: Any, name: str) -> None:
    """TOML has them, but a checkpoint holds only primitives."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _refuse_dates(part, name)
    elif not isinstance(value, str | int | float):
        raise MarioError(f"{name} can't hold the date or time {value}. Put it in quotes.")


def _known(table: dict[str, Any], keys: Collection[str], prefix: str) -> dict[str, Any]:
    """Keys may be spelt with hyphens, as flags are."""
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key in table:
        if key not in keys:
            everywhere = {name: prefix + name for name in keys}
            for title, kind in TABLES.items():  # it may be in the wrong table
                for field in dataclasses.fields(kind):
                    everywhere.setdefault(field.name, f"{title}.{field.name}")
            suggestion = everywhere[nearest(key.lower(), everywhere)]
            raise MarioError(
                f"unknown key {prefix + key!r}. The nearest valid one is {suggestion!r}."
            )
    return table


def _checked(value: Any, kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(value, kind, dec_hook=lambda wanted, text: wanted(text))
    except msgspec.ValidationError as error:
        raise MarioError(f"bad value for {name}: {str(error).replace('$.', '')}.") from None
