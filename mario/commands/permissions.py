"""Which modules a command may import: those that the user names in it, and no file's."""

from collections.abc import Iterator, Mapping
from typing import Any

from mario.base import plugins
from mario.base.errors import MarioError
from mario.config import file
from mario.config.settings import Settings
from mario.envs.make import modules_of

# The flags and settings whose values can be `module:name`. Under any other key it is not imported.
NAMING = {"target", "held_out", "recipe", "reward", "wrapper", "encoder", "loss", "callback"}


def allow_named(options: Mapping[str, Any]) -> None:
    """For options as the user gave them, on the command line or from Python."""
    assignments = [file.assignment(text) for text in options.get("set") or ()]
    for module in _modules([options, *assignments]):
        plugins.allow(module)


def require_allowed(document: file.Document, source: str) -> None:
    """For a settings file, which may be a stranger's. It can't allow a module itself."""
    if modules := sorted({name for name in _modules(document) if not plugins.is_allowed(name)}):
        raise MarioError(
            f"{source} names {' and '.join(map(repr, modules))}, and importing a module runs its "
            f"code. If you trust it, add --allow-import {','.join(modules)} to the command."
        )


def import_flags(settings: Settings) -> list[str]:
    """What another command needs, to load a run that has these settings."""
    names = [*settings.env.own_parts.values(), settings.network.encoder or "", settings.recipe]
    names += [settings.auxiliary.loss or ""]
    names += [str(lesson.target) for lesson in settings.curriculum]
    modules = sorted({module for name in names for module in modules_of(name)})
    return [f"--allow-import={','.join(modules)}"] if modules else []


def _modules(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping) and key != file.FREE_TABLE:
        for name, part in value.items():
            yield from _modules(part, str(name).rpartition(".")[2].replace("-", "_"))
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _modules(part, key)
    elif isinstance(value, str) and key == "allow_import":
        yield from (module.strip() for module in value.split(","))
    elif isinstance(value, str) and key in NAMING:
        yield from modules_of(value)
