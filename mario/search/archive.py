"""The places that a search has reached, and the quickest known way to each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Key = bytes  # a `Course.foothold`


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
