"""`mario search`: find a route through a stage, and write it."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mario.envs.rom import load_rom
from mario.envs.targets import Target
from mario.errors import MarioError
from mario.explore import route
from mario.explore.search import Search
from mario.files import require_writable
from mario.options import SearchOptions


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

    def __str__(self) -> str:
        effort = f"{self.steps:,} steps and {self.seconds:.1f} seconds"
        if self.solved:
            return f"Found a route of {self.route_steps} steps in {effort}: {self.route}"
        return f"No route in {effort}. The furthest x was {self.best_x}. Try more --minutes."


def search(options: SearchOptions) -> SearchResult:
    began, target = time.monotonic(), Target.parse(options.stage)
    if target.whole_game:
        raise MarioError("A search takes one stage, from 1-1 to 8-4.")
    path = require_writable(options.out or Path(f"checkpoints/{target.file_stem}_route.json"))
    explorer = Search(target, load_rom(options.rom), options.seed, 60 * options.minutes)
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
