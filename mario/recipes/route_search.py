"""The search for a guided run's routes, in pieces between which the run can save or stop."""

import math

from mario.algorithms.interface import Update
from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError
from mario.envs.make import find_course
from mario.recipes.guidance import Guidance, GuidedSettings
from mario.search.go_explore import Search
from mario.search.route import Route
from mario.training.run import Run

ITERATION_STEPS, MOST_SEARCH_STEPS, MOST_WIDENING_STEPS = 20_000, 5_000_000, 2_000_000


class RouteSearch:
    """A Phase that changes the run's routes, and no weights."""

    def __init__(self, run: Run[GuidedSettings, Guidance]) -> None:
        self._run, self._agent, self._guidance = run, run.agent, run.state
        self._search: Search | None = None

    def wants_more(self) -> bool:
        lacking = 1 + len(self._guidance.other_routes) < self._run.settings.practice.routes
        return lacking and self._guidance.widening_steps < MOST_WIDENING_STEPS

    def collect(self, most_steps: int) -> tuple[Route | None, int, Search]:
        """A route if it has found one, the steps that this took, and the search."""
        agent, env = self._agent, self._agent.settings.env
        if (search := self._search) is None:
            seed = seeds.derive(
                seeds.Use.SEARCH, agent.settings.seed, self._run.counters.search_steps
            )
            task = find_course(agent.task.name)
            search = Search.of(
                task, agent.emulation, seed, math.inf, env.actions, env.skip, shun_pipes=True
            )
        before = search.steps
        route = search.run(ITERATION_STEPS)
        self._search = search if route is None else None
        return route, search.steps - before, search

    def update(self, batch: tuple[Route | None, int, Search], step: int) -> Update:
        (route, steps, search), guidance = batch, self._guidance
        self._run.counters.search_steps += steps
        if guidance.phase == "widen":
            guidance.widening_steps += steps
            guidance.other_routes += [list(route.actions)] if route else []
        elif route is not None:
            say(f"Found a route of {len(route.actions)} steps, in {search.steps:,} of search.")
            guidance.route, guidance.routes = list(route.actions), guidance.routes + 1
            guidance.phase = "imitate" if self._run.settings.practice.imitate else "widen"
            guidance.imitation_turns = 0
        elif search.steps >= MOST_SEARCH_STEPS:
            raise MarioError(
                f"No route through {self._agent.task.name} was found in {search.steps:,} steps of "
                f"the {self._agent.settings.env.actions} actions. The furthest x was "
                f"{search.best_x}. Use --guide none."
            )
        return Update(0, [], {})
