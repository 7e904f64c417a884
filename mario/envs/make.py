"""From a target's name to its Task."""

import difflib
import importlib
import importlib.util
import re
import sys
from collections.abc import Sequence

import gymnasium

from mario.base import plugins
from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.envs.atari import AtariTask
from mario.envs.course import CourseTask
from mario.envs.gym_task import GymTask
from mario.envs.nes.task import NesTask, names_a_rom
from mario.envs.smb import sets
from mario.envs.smb.targets import STAGES
from mario.envs.smb.task import MarioTask
from mario.envs.task import Task

MARIO_NAME = re.compile(r"(lost:)?(\d+([-_]\d+)?|game)|lost:all|SuperMarioBros.*", re.IGNORECASE)
ATARI_NAME = re.compile(r"ALE/.*|.*NoFrameskip-v\d")


def split(targets: str) -> list[str]:
    """At their commas, unless those are in one name, as in `Tetris (USA, Europe).nes`."""
    parts = sets.split(targets)
    is_one_rom = names_a_rom(targets) and sum(map(names_a_rom, parts)) == 1
    return [targets] if is_one_rom else parts


def find_tasks(targets: str) -> list[Task]:
    return [find_task(target) for target in split(targets)]


def each_target(targets: str) -> list[str]:
    """The names of these targets, with a set's members in the set's place."""
    names = []
    for task in find_tasks(targets):
        names += task.targets.each() if isinstance(task, MarioTask) else [task.name]
    return names


def joint_name(targets: Sequence[str]) -> str:
    """A short name for several targets together."""
    return "all" if tuple(targets) == STAGES else ",".join(targets)


def modules_of(targets: str) -> list[str]:
    """The modules that these targets name, as `pkg:MyEnv-v0` does. Nothing is imported."""
    names = (name.strip() for name in split(targets))
    ids = (name for name in names if not (_is_mario(name) or names_a_rom(name)))
    return [name.rpartition(":")[0] for name in ids if ":" in name]


def _is_mario(name: str) -> bool:
    is_level = sets.names_levels(name) and name not in gymnasium.registry
    return bool(MARIO_NAME.fullmatch(name)) or is_level


def is_searchable(task: Task) -> bool:
    return isinstance(task, CourseTask) and task.searchable


def find_course(target: str) -> CourseTask:
    """The task of a target that can be searched and practised."""
    task = find_task(target)
    if not (isinstance(task, CourseTask) and task.searchable):
        raise MarioError(
            f"{task.name} has no route. That takes one stage or level of Mario, or another game "
            "whose game file has clear and [progress]."
        )
    return task


def find_task(target: str) -> Task:
    name = str(target).strip()
    if names_a_rom(name):
        return NesTask(name)
    if _is_mario(name):
        return MarioTask(sets.TargetSet.parse(name))
    module, _, env_id = name.rpartition(":")
    if module and module not in sys.modules:
        plugins.require_allowed("environment", name, module)
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise MarioError(f"The module of {name} can't be imported: {error}.") from None
    if env_id not in gymnasium.registry:
        if importlib.util.find_spec("ale_py"):
            importlib.import_module("ale_py")  # registers the games
        elif ATARI_NAME.fullmatch(env_id):
            require_extra("atari", name)
    spec = gymnasium.registry.get(env_id)
    if spec is None:
        nearest = difflib.get_close_matches(env_id, gymnasium.registry)
        raise MarioError(
            f"Unknown target {name!r}. Choose a stage from 1-1 to 8-4, game, a level (gen:7, "
            "generated or FILE.txt), GAME.nes, or a Gymnasium id"
            + (f", such as {' or '.join(nearest)}." if nearest else ".")
        )
    is_atari = str(spec.entry_point).startswith("ale_py") and spec.kwargs.get("obs_type") != "ram"
    return AtariTask(name, spec) if is_atari else GymTask(name, spec)
