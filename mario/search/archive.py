"""The places that a search has reached, and the quickest known way to each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mario.envs.smb import ram

CELL_SIZE = 32  # pixels. Coarse cells are what make the search cheap.
# Beside the position: the room, where its pipes lead, and how much of a maze has been passed.
ROOM = [ram.AREA_TYPE, ram.AREA_DATA, ram.NEXT_AREA, *ram.MAZE_COUNTERS, ram.X_PAGE]

Key = bytes


def key_of(memory: memoryview, by_coins: bool) -> Key | None:
    """One machine's cell. Mario has none in mid-air, where he may already be doomed."""
    steady = memory[ram.FOOTING] == ram.ON_GROUND or memory[ram.SWIMMING]
    if not steady or memory[ram.PLAYER_STATE] != ram.IN_CONTROL:
        return None
    position = memory[ram.X_IN_PAGE] // CELL_SIZE, memory[ram.Y_IN_SCREEN] // CELL_SIZE
    # A hidden block shows in nothing else, and some must be struck and then stood on.
    any_coin = by_coins and memory[ram.COINS] > 0
    return bytes([*map(memory.__getitem__, ROOM), *position, any_coin])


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
