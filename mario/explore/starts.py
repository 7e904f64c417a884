"""Saved states to practise from, drawn mostly from just before where episodes fail."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mario.envs.vector import Moment
from mario.explore.settings import PracticeSettings
from mario.explore.trail import Place

SECTION_WIDTH = 96  # pixels
KEPT = 24  # of the policy's latest states, in each section
MEMORY = 0.98  # of a section's failure rate, at each attempt
LEAST_RATE = 0.01  # so that no section is forgotten


@dataclass(frozen=True)
class Snapshot:
    moment: Moment
    observation: dict[str, Any]  # without its frame stack, a state would hide Mario's speed


Demonstration = list[tuple[Place, Snapshot]]  # from before each step of a route


@dataclass
class Section:
    # A route's states until it enters the next section, with any way round that leads back left.
    on_route: list[Snapshot] = field(default_factory=list)
    recent: deque[Snapshot] = field(default_factory=lambda: deque(maxlen=KEPT))  # the policy's own
    failure_rate: float = 0.5

    def record(self, failed: bool) -> None:
        self.failure_rate = MEMORY * self.failure_rate + (1 - MEMORY) * failed


class Starts:
    """The route's sections, in the order that it enters them."""

    def __init__(self, route: Demonstration, settings: PracticeSettings) -> None:
        self.sections: list[Section] = []
        self._numbers: dict[tuple[int, int], int] = {}
        self._settings = settings
        for place, state in route:
            if self._numbers.setdefault(_key(place), len(self.sections)) == len(self.sections):
                self.sections.append(Section())
            self.sections[-1].on_route.append(state)

    def add(self, route: Demonstration) -> None:
        """The states of another route that goes the same way."""
        furthest = 0
        for place, state in route:
            furthest = max(furthest, self.number_of(place))
            self.sections[furthest].on_route.append(state)

    def number_of(self, place: Place) -> int:
        """0 where the route never is."""
        return self._numbers.get(_key(place), 0)

    def draw(self, generator: np.random.Generator) -> tuple[int, Snapshot]:
        """A section's number, and a state in it."""
        rates = [section.failure_rate for section in self.sections]
        weights = np.cumsum((np.array(rates) + LEAST_RATE) ** self._settings.focus)
        which, early, source, index = generator.random(4)
        # A fatal mistake is made a little before it shows, so begin up to two sections early.
        number = max(int(weights.searchsorted(which * weights[-1])) - int(3 * early), 0)
        section = self.sections[number]
        own = section.recent and source < self._settings.own_states
        states = section.recent if own else section.on_route
        return number, states[int(index * len(states))]


def _key(place: Place) -> tuple[int, int]:
    return place.area, place.x // SECTION_WIDTH
