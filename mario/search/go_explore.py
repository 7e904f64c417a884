"""Go-Explore (Ecoffet et al., 2021): return to a place seldom tried, and play on at random."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mario.envs.course import Course, CourseTask, End
from mario.envs.task import Emulation
from mario.nes.console import Button
from mario.search.archive import Archive, Cell, Key
from mario.search.route import Route

MACHINES = 8
BURST = 24  # steps of random play after each return
PATIENCE = 50_000  # steps before cells become finer: in Mario, by whether a coin is taken
HOLD = 0.75  # the chance that an action is kept for another step
# Shortening prefers the cell that is furthest along the old route, less these for each step taken
# to it and for each time it has been tried. EFFORT times the route's length is its budget.
STEP_COST, VISIT_COST, EFFORT = 0.8, 1, 25


class OutOfTime(Exception):
    pass


class Search:
    def __init__(
        self,
        game: Course,
        blank: Route,
        buttons: Sequence[Button],
        seed: int,
        seconds: float,
        shun_pipes: bool = False,
    ) -> None:
        """A search of MACHINES machines, from where the first stands, for `blank`'s actions.

        With `shun_pipes`, it presses down only once it is stuck.
        """
        self._game, self._blank = game, blank
        self._generator = np.random.default_rng(seed)
        self._deadline = time.monotonic() + seconds
        self._start = self._game.console.save(0)
        self._archive = Archive({b"": Cell(self._start, b"")})
        self._buttons = np.array(buttons, np.uint8)
        self._shun_pipes, self._stuck = shun_pipes, False
        self.steps = 0
        self.best_x = 0

    @classmethod
    def of(
        cls,
        task: CourseTask,
        emulation: Emulation,
        seed: int,
        seconds: float,
        action_set: str | None = None,
        skip: int = Route.skip,
        shun_pipes: bool = False,
    ) -> "Search":
        """A search from the task's true start, by default with all of its actions."""
        blank = Route(task.name, (), action_set or task.all_actions, skip)
        buttons = task.buttons(blank.action_set)
        return cls(task.course(emulation, MACHINES), blank, buttons, seed, seconds, shun_pipes)

    def run(self, steps: float = math.inf) -> Route | None:
        """The shortest route found in time. If `steps` bring none, another call carries on."""
        actions = None
        with suppress(OutOfTime):
            actions = self._explore(self.steps + steps)
            actions = actions and self._shorten(actions)
        return None if actions is None else replace(self._blank, actions=tuple(actions))

    def _explore(self, until: float = math.inf) -> bytes | None:
        while self.steps < until:
            self._stuck = self.steps > PATIENCE
            starts = self._archive.least_visited(MACHINES, self._generator)
            if found := self._play(self._archive, starts, self._plans(), lambda key: True):
                return found
        return None

    def _shorten(self, route: bytes) -> bytes:
        """A best-first search through the route's own cells, for a quicker way along them."""
        place = self._places_along(route)
        archive = Archive({b"": Cell(self._start, b"")})

        def promise(key: Key) -> float:
            cell = archive[key]
            return place[key] - STEP_COST * len(cell.actions) - VISIT_COST * cell.visits

        budget = self.steps + EFFORT * len(route)
        while self.steps < budget:
            key, plans = max(archive, key=promise), self._plans(haste=2)
            known = route[place[key] : place[key] + BURST]  # it may do what luck seldom does
            plans[0, : len(known)] = list(known)
            if found := self._play(archive, [key] * MACHINES, plans, place.__contains__):
                return min(route, found, key=len)
        return route

    def _places_along(self, route: bytes) -> dict[Key, int]:
        """The last step of the route in each of its cells."""
        game, place = self._game, {b"": 0}
        game.ends = dict.fromkeys(range(1, MACHINES), End.DEATH)  # only the first machine plays
        game.console.load(0, self._start)
        for step, action in enumerate(route, 1):
            game.play(np.full((MACHINES, self._blank.skip), self._buttons[action]))
            if key := game.foothold(0, self._stuck):
                place[key] = step
        self.steps += len(route)
        return place

    def _plans(self, haste: int = 1) -> np.ndarray:
        """[MACHINES, BURST] random actions, each held for a while."""
        shape, buttons = (MACHINES, BURST), self._buttons
        # Every action gets its turn, but running forward gets far more.
        forward = (buttons & self._game.forward) > 0
        weights = (1 + forward * np.where(buttons & Button.B, 11, 3)) ** haste
        if self._shun_pipes and not self._stuck:
            weights[buttons == Button.DOWN] = 0
        drawn = self._generator.choice(len(buttons), shape, p=weights / weights.sum())
        changes = np.arange(BURST) * (self._generator.random(shape) >= HOLD)
        return np.take_along_axis(drawn, np.maximum.accumulate(changes, 1), 1).astype(np.uint8)

    def _play(
        self, archive: Archive, starts: list[Key], plans: np.ndarray, wanted: Callable[[Key], bool]
    ) -> bytes | None:
        """Play each plan from its cell, and keep what it reaches. Returns the shortest clear."""
        if time.monotonic() >= self._deadline:
            raise OutOfTime
        game, clears, visited = self._game, [], set(enumerate(starts))
        game.ends.clear()
        cells = [archive[key] for key in starts]
        for machine, cell in enumerate(cells):
            game.console.load(machine, cell.state)

        def actions(machine: int, steps: int) -> bytes:
            return cells[machine].actions + plans[machine, :steps].tobytes()

        buttons = self._buttons[plans.T[..., None]].repeat(self._blank.skip, -1)
        for step in range(BURST):
            playing = [machine for machine in range(MACHINES) if machine not in game.ends]
            game.play(buttons[step])
            self.steps += len(playing)
            for machine in playing:
                key, end = game.foothold(machine, self._stuck), game.ends.get(machine)
                if end is End.CLEAR:
                    clears.append(actions(machine, step + 1))
                elif key and not end and wanted(key):
                    visited.add((machine, key))
                    if archive.improves(key, len(cells[machine].actions) + step + 1):
                        archive.keep(key, game.console.save(machine), actions(machine, step + 1))
        self.best_x = max(self.best_x, int(game.places()[1].max()))
        for _, key in visited:
            archive[key].visits += 1
        return min(clears, key=len, default=None)
