"""A user's own functions and classes, which settings know by name: `module:name`.

Importing a module runs its code, so a name is only looked up once the user has allowed its module,
or has given the part itself. Names also come from checkpoints, settings files and learners.
"""

import importlib
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from mario.base.errors import MarioError

Part = str | Callable[..., Any]

NAME = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")

_allowed_modules: set[str] = set()
# All that this process may use, by kind and name. Two lambdas of one module have the same name.
given: dict[tuple[str, str], Callable[..., Any]] = {}


def allow(modules: str) -> None:
    """They are separated by commas."""
    _allowed_modules.update(module.strip() for module in modules.split(","))


def is_allowed(module: str) -> bool:
    return module in _allowed_modules


def require_allowed(kind: str, name: str, module: str) -> None:
    if not is_allowed(module):
        raise MarioError(
            f"This policy needs the {kind} {name!r}, and importing that would run its code. "
            f"If you trust it, add --allow-import with its module, {module!r}."
        )


def register(kind: str, part: Part) -> str:
    """Take a part from the user, and give its name."""
    if callable(part):
        named = part if hasattr(part, "__qualname__") else getattr(part, "func", type(part))
        name = f"{named.__module__}:{named.__qualname__}"
        given[kind, name] = part
        return name
    name = str(part).strip()
    if not NAME.fullmatch(name):
        raise MarioError(
            f"The {kind} must be named as module:name, such as mine:{kind}, not {part!r}."
        )
    given[kind, name] = _imported(kind, name)
    return name


def find(kind: str, name: str) -> Callable[..., Any]:
    if (kind, name) not in given:
        given[kind, name] = _imported(kind, name)
    return given[kind, name]


@contextmanager
def blaming(kind: str, name: str) -> Iterator[None]:
    """Whatever is raised inside is that part's fault."""
    try:
        yield
    except MarioError:
        raise
    except Exception as error:
        module, frames = name.partition(":")[0], [*traceback.walk_tb(error.__traceback__)]
        lines = [line for frame, line in frames if frame.f_globals.get("__name__") == module]
        where = f" on line {lines[-1]}" if lines else ""
        raise fault(kind, name, f"raised {error!r}{where}") from error


def fault(kind: str, name: str, problem: str) -> MarioError:
    return MarioError(f"The {kind} {name} {problem}. The last good checkpoint is untouched.")


def _imported(kind: str, name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    require_allowed(kind, name, module)
    try:
        found = attrgetter(attribute)(importlib.import_module(module))
    except Exception as error:
        raise MarioError(f"The {kind} {name} can't be imported: {error!r}.") from error
    if not callable(found):
        raise MarioError(f"The {kind} {name} is not a function or a class.")
    return found
