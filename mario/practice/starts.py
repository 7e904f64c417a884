"""Saved states to practise from, drawn mostly from just before where episodes fail."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from mario.envs.course import CourseEnv, Moment
from mario.envs.wrappers.batches import Info
from mario.practice.failure_rate import FailureRate
from mario.practice.route_cells import Numbers, Place, look_up
from mario.practice.settings import PracticeSettings

SECTION_WIDTH = 96  # pixels
RUN_UP = 3  # sections: a fatal mistake is made a little before it shows
KEPT = 24  # of the policy's latest states, in each section
FAILURES_KEPT, FEWEST_FAILURES = 96, 8  # fewer would be learned by heart
MEMORY = 0.98  # of a section's failure rate, at each attempt
FIRST_RATE_WORTH = round(1 / (1 - MEMORY))  # attempts: so it fades at that pace from the start
LEAST_RATE = 0.01  # so that no section is forgotten


class Snapshot(NamedTuple):
    moment: Moment
    place: Place
    leg: int  # of the route, which pipes and loops cut into legs
    observation: dict[str, Any]  # without its frame stack, a state would hide Mario's speed
    action: int | None = None  # that a route takes from here

    @classmethod
    def of(
        cls, env: CourseEnv, observation: Info, machine: int, place: Place, leg: int = 0
    ) -> "Snapshot":
        return cls(env.save(machine), place, leg, row_of(observation, machine))


def row_of(observation: Info, machine: int) -> Info:
    return {key: part[machine].copy() for key, part in observation.items()}


def set_row(observation: Info, machine: int, row: Info) -> None:
    """In place, since the frame stack and the past actions carry on from these very arrays."""
    for key, part in row.items():
        observation[key][machine] = part


class Start(NamedTuple):
    section: int
    state: Snapshot


Demonstration = list[Snapshot]  # from before each step of a route


@dataclass
class Section:
    # A route's states until it enters the next section, with any way round that leads back left.
    on_route: list[Snapshot] = field(default_factory=list)
    recent: deque[Snapshot] = field(default_factory=lambda: deque(maxlen=KEPT))  # the policy's own
    failure_rate: FailureRate = field(default_factory=lambda: FailureRate(MEMORY, FIRST_RATE_WORTH))


class Starts:
    """The route's sections, in the order that it enters them."""

    def __init__(self, route: Demonstration, settings: PracticeSettings) -> None:
        self.sections: list[Section] = []
        # For each of the latest failures of whole episodes, the states that led up to it.
        self.failures: deque[list[Start]] = deque(maxlen=FAILURES_KEPT)
        self._numbers: dict[int, int] = {}
        self._settings = settings
        for state in route:
            number = self._numbers.setdefault(_key(state.place, state.leg), len(self.sections))
            if number == len(self.sections):
                self.sections.append(Section())
            self.sections[-1].on_route.append(state)

    def add(self, route: Demonstration) -> None:
        """The states of another route that goes the same way."""
        furthest = 0
        for state in route:
            furthest = max(furthest, self.number_of(state.place, state.leg))
            self.sections[furthest].on_route.append(state)

    def keep_share_of_failures(self, workers: int) -> None:
        """Between them the workers keep as many as one would, or these would be staler."""
        kept = max(FAILURES_KEPT // workers, 2 * FEWEST_FAILURES)
        if kept != self.failures.maxlen:
            self.failures = deque(self.failures, kept)

    def number_of(self, place: Place, leg: int) -> int:
        """0 where the route never is."""
        return self._numbers.get(_key(place, leg), 0)

    def draw(self, generator: np.random.Generator) -> Start:
        own: Start | None
        kind, which, early, source, index = generator.random(5).tolist()
        if kind < self._settings.retries and len(self.failures) >= FEWEST_FAILURES:
            run_up = self.failures[int(which * len(self.failures))]
            hard, own = run_up[-1].section, run_up[int(early * len(run_up))]
            number = own.section
        else:
            focus = self._settings.focus
            weights = [(each.failure_rate.value + LEAST_RATE) ** focus for each in self.sections]
            totals = list(accumulate(weights))
            hard = bisect_left(totals, which * totals[-1])
            number = max(hard - int(RUN_UP * early), 0)
            recent = self.sections[number].recent
            mine = recent and generator.random() < self._settings.own_states
            own = Start(number, recent[int(index * len(recent))]) if mine else None
        # Where the policy hardly ever gets through, its own states have little to teach.
        if own and source > self.sections[hard].failure_rate.value ** 2:
            return own
        on_route = self.sections[number].on_route
        return Start(number, on_route[int(index * len(on_route))])


def section_numbers(starts: Iterable[Starts], places: Numbers, legs: Numbers) -> Numbers:
    """`Starts.number_of` for a batch, in which each machine has starts of its own."""
    return look_up((each._numbers for each in starts), _key(places, legs), 0)


def _key(place: Place | Numbers, leg: int | Numbers) -> Any:
    """The leg, the area and the stretch of x, in 16 bits each."""
    area, x, _ = place
    return leg << 32 | area << 16 | x // SECTION_WIDTH
