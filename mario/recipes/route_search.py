"""The search for a run's routes, in pieces between which the run can save or stop."""

import math
from dataclasses import dataclass, field
from typing import Any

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
WIDENING_STEPS_A_STAGE = 200_000  # where one network learns several

Piece = tuple[Route | None, int, Search]  # any route that it found, its steps, and the search


class Searcher:
    """One search at a time, which carries on until it finds a route or another stage is wanted."""

    def __init__(self, run: Run[Any, Any]) -> None:
        self._run, self._searches = run, dict[str, Search]()

    def piece(self, stage: str) -> Piece:
        run, env = self._run, self._run.settings.env
        if (search := self._searches.get(stage)) is None:
            seed = seeds.derive(seeds.Use.SEARCH, run.settings.seed, run.counters.search_steps)
            task, emulation = find_course(stage), run.agent.emulation
            search = Search.of(
                task, emulation, seed, math.inf, env.actions, env.skip, shun_pipes=True
            )
        before = search.steps
        route = search.run(ITERATION_STEPS)
        self._searches = {stage: search} if route is None else {}
        return route, search.steps - before, search

    def refuse_if_hopeless(self, stage: str, search: Search) -> None:
        if search.steps >= MOST_SEARCH_STEPS:
            raise MarioError(
                f"No route through {stage} was found in {search.steps:,} steps of the "
                f"{self._run.settings.env.actions} actions. The furthest x was {search.best_x}. "
                "Use --guide none."
            )


class RouteSearch:
    """A Phase that changes a guided run's routes, and no weights."""

    def __init__(self, run: Run[GuidedSettings, Guidance]) -> None:
        self._run, self._guidance, self._searcher = run, run.state, Searcher(run)

    def wants_more(self) -> bool:
        lacking = 1 + len(self._guidance.other_routes) < self._run.settings.practice.routes
        return lacking and self._guidance.widening_steps < MOST_WIDENING_STEPS

    def collect(self, most_steps: int) -> Piece:
        return self._searcher.piece(self._run.agent.task.name)

    def update(self, batch: Piece, step: int) -> Update:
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
        else:
            self._searcher.refuse_if_hopeless(self._run.agent.task.name, search)
        return Update(0, [], {})


@dataclass
class StageRoutes:
    routes: dict[str, list[list[int]]] = field(default_factory=dict)  # by stage
    widening_steps: dict[str, int] = field(default_factory=dict)  # of search, after the first route


class StagesSearch:
    """A Phase that finds the routes of each of one network's stages in turn."""

    def __init__(self, run: Run[Any, StageRoutes]) -> None:
        self._run, self._found, self._searcher = run, run.state, Searcher(run)
        env, rom = run.settings.env, run.agent.emulation.rom
        for stage, (first, *_) in list(self._found.routes.items()):
            if not Route(stage, tuple(first), env.actions, env.skip).clears(rom=rom):
                del self._found.routes[stage]  # of another ROM or skip
                self._found.widening_steps.pop(stage, None)

    def wanting(self) -> list[str]:
        """The stages that are still to be searched."""
        found, settings = self._found, self._run.settings
        return [
            stage
            for stage in settings.stages
            if len(found.routes.get(stage, ())) < settings.practice.routes
            and found.widening_steps.get(stage, 0) < WIDENING_STEPS_A_STAGE
        ]

    def collect(self, most_steps: int) -> Piece:
        return self._searcher.piece(self.wanting()[0])

    def update(self, batch: Piece, step: int) -> Update:
        (route, steps, search), stage, found = batch, self.wanting()[0], self._found
        self._run.counters.search_steps += steps
        if stage in found.routes:
            found.widening_steps[stage] = found.widening_steps.get(stage, 0) + steps
        elif route is None:
            self._searcher.refuse_if_hopeless(stage, search)
        if route is not None:
            found.routes.setdefault(stage, []).append(list(route.actions))
        return Update(0, [], {})
