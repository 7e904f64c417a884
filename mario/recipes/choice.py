"""The list of recipes, and the one function that chooses among them."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from mario.agent.checkpoint import Checkpoint
from mario.base import plugins
from mario.base.console import say
from mario.base.errors import MarioError, require_choice
from mario.recipes.along_routes import AlongRoutes
from mario.recipes.dqn import DeepQ
from mario.recipes.generated import Generated
from mario.recipes.guided import Guided
from mario.recipes.many_levels import ManyLevels
from mario.recipes.nstep import NStep
from mario.recipes.one_network import OneNetwork
from mario.recipes.plain import Plain
from mario.training.recipe import Recipe
from mario.training.request import Request

# The first that claims a command gets it.
RECIPES: tuple[type[Recipe[Any, Any]], ...] = (
    DeepQ,
    Generated,
    ManyLevels,
    AlongRoutes,
    OneNetwork,
    Guided,
    NStep,
    Plain,
)

Chooser = Callable[[Request, Checkpoint | None], Recipe[Any, Any]]


def choose(request: Request, start: Checkpoint | None) -> Recipe[Any, Any]:
    """The recipe for a command, which carries on from `start` if there is one."""
    name = request.recipe
    if name is None and start is not None and ":" in start.settings.recipe:
        name = start.settings.recipe  # a user's own, which is not listed and so can't claim
    if name is None:
        kind = next(each for each in RECIPES if each.claims(request, start))
    else:
        kind = _named(name)
    recipe = kind(_without_others_tables(request, kind), start)
    recipe.name = name or kind.name
    return recipe


def _without_others_tables(request: Request, kind: type[Recipe[Any, Any]]) -> Request:
    """One settings file may serve several recipes, each of which reads its own tables."""
    known = {field.name for each in RECIPES for field in fields(each.settings_type)}
    unused = (known - {field.name for field in fields(kind.settings_type)}) & request.tables.keys()
    for table in sorted(unused):
        say(f"The {kind.name} recipe has no {table} settings, so those are passed over.")
    tables = {name: table for name, table in request.tables.items() if name not in unused}
    return replace(request, tables=tables)


def _named(name: str) -> type[Recipe[Any, Any]]:
    if ":" not in name:
        listed = {each.name: each for each in RECIPES}
        require_choice("recipe", name, listed)
        return listed[name]
    found = plugins.find("recipe", name)
    if not (isinstance(found, type) and issubclass(found, Recipe)):
        raise MarioError(f"The recipe {name} is not a subclass of mario.training.recipe.Recipe.")
    return found
