"""Playing episodes again, to learn what the level looks like and where Mario went in it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from mario.envs.smb import ram
from mario.envs.smb.task import MarioTask
from mario.envs.smb.views import STATUS_BAR
from mario.envs.task import Emulation, EnvSettings, Replay
from mario.nes.console import HEIGHT, WIDTH

Area = tuple[int, ...]
Point = tuple[Area, int, int]  # x and y are of Mario's middle, in pixels of the area's picture

STRIDE = 32  # pixels of scrolling between the views that are kept
MIDDLE_X, MIDDLE_Y = 8, 24 - STATUS_BAR  # from the corner that RAM gives


@dataclass
class Survey:
    paths: list[list[Point]] = field(default_factory=list)
    views: dict[Area, dict[int, tuple[int, np.ndarray]]] = field(
        default_factory=lambda: defaultdict(dict)
    )  # one picture for each stride, with the x of its left edge

    def panorama(self, area: Area) -> np.ndarray:
        """The area's views side by side. Their median leaves out whatever moves."""
        views = self.views[area].values()
        width = max(left for left, _ in views) + WIDTH
        picture = np.full((HEIGHT - STATUS_BAR, width, 3), 255, np.uint8)
        edges = sorted({edge for left, _ in views for edge in (left, left + WIDTH)})
        for start, end in pairwise(edges):
            over = [v[:, start - x : end - x] for x, v in views if x <= start and end <= x + WIDTH]
            if over:
                picture[:, start:end] = np.sort(over, 0)[len(over) // 2]
        return picture


def survey(
    task: MarioTask, emulation: Emulation, replays: Iterable[tuple[EnvSettings, Replay]]
) -> Survey:
    found = Survey()
    for settings, replay in replays:
        with closing(task.emulators(settings, emulation, 1, autoreset=False)) as env:
            env.reset(seed=replay.seed)
            memory, path = env.game.ram[0], list[Point]()
            for action in replay.actions:
                env.step([action])
                area, left = ram.area(memory), ram.scroll(memory)
                y = 256 * (int(memory[ram.Y_SCREEN]) - 1) + int(memory[ram.Y_IN_SCREEN])
                path.append((area, ram.x_of(memory) + MIDDLE_X, y + MIDDLE_Y))
                if left // STRIDE not in found.views[area]:
                    found.views[area][left // STRIDE] = left, env.game.console.rgb()[0, STATUS_BAR:]
            found.paths.append(path)
    return found
