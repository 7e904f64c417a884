"""The places that a search has reached, and the quickest known way to each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mario.envs import ram
from mario.envs.console import Bytes

CELL_SIZE = 32  # pixels. Coarse cells are what make the search cheap.
# Beside the position: the room, where its pipes lead, and how much of a maze has been passed.
ROOM = [ram.AREA_TYPE, ram.AREA_DATA, ram.NEXT_AREA, *ram.MAZE_COUNTERS, ram.X_PAGE]

Key = bytes


def keys(memory: Bytes, by_coins: bool) -> list[Key | None]:
    """Each machine's cell. Mario has none in mid-air, where he may already be doomed."""
    position = memory[:, [ram.X_IN_PAGE, ram.Y_IN_SCREEN]] // CELL_SIZE
    # A hidden block shows in nothing else, and some must be struck and then stood on.
    any_coin = (memory[:, [ram.COINS]] > 0) & by_coins
    cells = np.hstack([memory[:, ROOM], position, any_coin])
    steady = (memory[:, ram.FOOTING] == ram.ON_GROUND) | (memory[:, ram.SWIMMING] != 0)
    steady &= memory[:, ram.PLAYER_STATE] == ram.IN_CONTROL
    return [cell.tobytes() if ok else None for cell, ok in zip(cells, steady, strict=True)]


@dataclass
class Cell:
    state: Any
    actions: bytes  # from the true start
    visits: int = 0  # the bursts of play that began in it or passed through it


class Archive(dict[Key, Cell]):
    def improves(self, key: Key, steps: int) -> bool:
        return key not in self or steps < len(self[key].actions)

    def keep(self, key: Key, state: Any, actions: bytes) -> None:
        self[key] = Cell(state, actions, self[key].visits if key in self else 0)

    def least_visited(self, count: int, generator: np.random.Generator) -> list[Key]:
        """Drawn at random, with weight 1 / (1 + visits)^3."""
        names = list(self)
        weights = 1 / (1.0 + np.array([cell.visits for cell in self.values()])) ** 3
        return [names[i] for i in generator.choice(len(names), count, p=weights / weights.sum())]
