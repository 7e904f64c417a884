"""`mario search`: find a route through a stage, and write it."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from mario.base.errors import MarioError
from mario.commands.options import Options
from mario.envs.smb.targets import Target
from mario.nes.rom import load_rom
from mario.search import route
from mario.search.go_explore import Search


@dataclass(frozen=True)
class SearchOptions(Options):
    stage: Positional[Annotated[str, arg(metavar="STAGE")]]
    """From 1-1 to 8-4, or lost:1-1 to lost:4-4."""
    out: Path | None = None
    """The route's file. By default checkpoints/mario_1_1_route.json, for stage 1-1."""
    seed: int = 0
    """One seed gives one route."""
    minutes: float = 5
    """A time limit."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""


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


def search(options: SearchOptions) -> SearchResult:
    began, target = time.monotonic(), Target.parse(options.stage)
    if target.whole_game:
        raise MarioError("A search takes one stage, from 1-1 to 8-4.")
    path = route.require_room(options.out or Path(f"checkpoints/{target.file_stem}_route.json"))
    rom = load_rom(options.rom, target.game)
    explorer = Search(target, rom, options.seed, 60 * options.minutes)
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
