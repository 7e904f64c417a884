"""A request: what a command asks of a run, in the terms that recipes read."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mario.config.settings import AlgorithmName, GuideName, Lesson
from mario.envs.make import find_task
from mario.envs.task import Emulation, Task
from mario.training.until import Until


@dataclass(frozen=True)
class Request:
    """None leaves a setting as the preset has it, or as the resumed run does."""

    curriculum: tuple[Lesson, ...]  # with every target named. Most runs have one lesson
    stages: tuple[str, ...] = ()  # with --one-network: the targets that it learns together
    held_out: tuple[str, ...] | None = None
    until: Until = field(default_factory=Until)
    recipe: str | None = None
    preset: str | None = None
    guide: GuideName | None = None
    algo: AlgorithmName | None = None
    seed: int | None = None
    num_envs: int | None = None
    tables: dict[str, Any] = field(default_factory=dict)  # of --config and --set, not yet checked
    source: str = "--set"  # of those tables, for messages
    route: Path | None = None
    teachers: Path | None = None
    device: str = "auto"
    cluster: str | None = None
    emulation: Emulation = field(default_factory=Emulation)

    @cached_property
    def task(self) -> Task:
        """The first lesson's."""
        return find_task(str(self.curriculum[0].target))

    @property
    def recurrent(self) -> bool:
        return self.given("network", "recurrent") is True

    @property
    def env_arguments(self) -> dict[str, Any]:
        """For `gymnasium.make`, in the first lesson."""
        arguments = self.given("env", "arguments")
        return (arguments if isinstance(arguments, dict) else {}) | self.curriculum[0].arguments

    def given(self, table: str, key: str) -> Any:
        """A setting's value in the tables, or None."""
        found = self.tables.get(table)
        return found.get(key) if isinstance(found, dict) else None
