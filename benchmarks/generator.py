"""Whether search clears the generated levels, and what a level costs to make.

`python -m benchmarks.generator [--first 0 --count 1000] [--game lost-levels] [--power big]`
"""

import math
import time
from collections import defaultdict
from statistics import median

import tyro

from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.game import Game
from mario.envs.smb.targets import Target
from mario.levels.generator import generate, outline
from mario.nes.native import NativeConsole
from mario.nes.rom import ORIGINAL, Rom, load_rom
from mario.search.go_explore import MACHINES, Search
from mario.search.route import Route

# A search keeps one way into each cell, which may be a doomed one. Another seed finds another.
TRIES, STEPS_A_TRY = 20, 50_000


def search_of(target: Target, rom: Rom, power: str | None, seed: int, seconds: float) -> Search:
    """As `Search.of`, but for a level that need have no name, and from any power."""
    course = Game(NativeConsole(rom, MACHINES), rom, target)
    course.set_up({0: power})
    return Search(course, Route("level", (), "simple"), ACTION_SETS["simple"], seed, seconds)


def main(
    first: int = 0,
    count: int = 1000,
    game: str = ORIGINAL,
    power: str | None = None,
    difficulty: float | None = None,
) -> None:
    """Search has the `simple` actions, as the network does. It fails if a level is not cleared."""
    rom, seeds = load_rom(game=game), range(first, first + count)
    began = time.process_time()
    levels = [generate(seed, difficulty) for seed in seeds]
    print(f"A level takes {1000 * (time.process_time() - began) / count:.2f} ms to make.\n")

    efforts, failed = defaultdict(list), []
    for seed, level in zip(seeds, levels, strict=True):
        steps = 0
        for attempt in range(TRIES):
            search = search_of(Target(game=game, level=level), rom, power, attempt, math.inf)
            route = search.run(STEPS_A_TRY)
            steps += search.steps
            if route:
                efforts[outline(seed)[0]].append(steps)
                break
        else:
            print(f"gen:{seed} is not cleared. The last try got to x = {search.best_x}", flush=True)
            failed.append(seed)

    print("| theme | cleared | median steps | most steps |\n|---|---|---|---|")
    for theme, costs in sorted(efforts.items()):
        print(f"| {theme} | {len(costs)} | {median(costs):,.0f} | {max(costs):,} |")
    print(f"\n{count - len(failed)} of {count} cleared")
    if failed:
        raise SystemExit(1)


if __name__ == "__main__":
    tyro.cli(main)
