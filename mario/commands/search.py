"""`mario search`: find a route through a stage, and write it."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from tyro.conf import Positional, arg

from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError
from mario.commands.options import Describing
from mario.envs.course import CourseTask
from mario.envs.make import find_course
from mario.envs.nes.task import names_a_rom
from mario.envs.smb.sets import MOST_LISTED, TargetSet
from mario.envs.task import Emulation
from mario.search import route
from mario.search.go_explore import Search

ROUTES = Path("checkpoints")


@dataclass(frozen=True)
class SearchOptions(Describing):
    stage: Positional[Annotated[str, arg(metavar="STAGE")]]
    """From 1-1 to 8-4, lost:1-1 to lost:4-4, or a level: gen:7 or FILE.txt. Of a set, such as
    gen:0..199, each is searched in turn. Of generated, the seed draws one. Or GAME.nes, if its
    game file names its progress."""
    out: Path | None = None
    """The route's file. By default checkpoints/mario_1_1_route.json, for stage 1-1. For a
    set, the folder of the routes."""
    seed: int = 0
    """One seed gives one route."""
    minutes: float = 5
    """A time limit for each."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._join_game_to("stage")


@dataclass(frozen=True)
class SearchResult:
    solved: bool
    steps: int  # all that were played, in shortening too
    seconds: float
    route: Path | None
    route_steps: int | None
    best_x: int

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        effort = f"{self.steps:,} steps and {self.seconds:.1f} seconds"
        if self.solved:
            return f"Found a route of {self.route_steps} steps in {effort}: {self.route}"
        return f"No route in {effort}. The furthest x was {self.best_x}. Try more --minutes."


@dataclass(frozen=True)
class SetResult:
    stages: dict[str, SearchResult]

    @property
    def solved(self) -> bool:
        return all(result.solved for result in self.stages.values())

    def as_json(self) -> dict[str, Any]:
        stages = [{"stage": name} | result.as_json() for name, result in self.stages.items()]
        return {"solved": self.solved, "stages": stages}

    def describe(self) -> str:
        unsolved = [name for name, result in self.stages.items() if not result.solved]
        found = f"Found routes through {len(self.stages) - len(unsolved)} of {len(self.stages)}."
        return f"{found} There is none yet for {', '.join(unsolved)}." if unsolved else found


def search(options: SearchOptions) -> SearchResult | SetResult:
    if names_a_rom(options.stage):
        return _search(find_course(options.stage), options.out, options)
    targets = TargetSet.parse(options.stage)
    if targets.first.whole_game:
        raise MarioError("A search takes one stage, from 1-1 to 8-4, or a level.")
    if not 1 < targets.size <= MOST_LISTED:
        target = targets.draw(np.random.default_rng(seeds.derive(seeds.Use.SEARCH, options.seed)))
        return _search(find_course(str(target)), options.out, options)
    results = {}
    for name in targets.each():
        task = find_course(name)
        results[name] = _search(task, _route_in(options.out or ROUTES, task), options)
        say(f"{name}: {results[name].describe()}")
    return SetResult(results)


def _route_in(folder: Path, task: CourseTask) -> Path:
    return folder / f"{task.file_stem}_route.json"


def _search(task: CourseTask, path: Path | None, options: SearchOptions) -> SearchResult:
    began, path = time.monotonic(), route.require_room(path or _route_in(ROUTES, task))
    explorer = Search.of(
        task,
        Emulation(rom=options.rom),
        options.seed,
        60 * options.minutes,
    )
    found = explorer.run()
    if found is None:
        return SearchResult(
            False, explorer.steps, time.monotonic() - began, None, None, explorer.best_x
        )
    route.write(found, path)
    length = len(route.read(path, options.rom).actions)  # reading replays it from the true start
    return SearchResult(
        True, explorer.steps, time.monotonic() - began, path, length, explorer.best_x
    )
