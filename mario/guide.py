"""`--guide search`: find a route, imitate it, practise along it, and finish from the true start."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import torch

from mario import seeds
from mario.agent import Agent
from mario.checkpoint import Guidance
from mario.coach import Coach, examples
from mario.envs.rom import load_rom
from mario.envs.targets import Target
from mario.errors import MarioError
from mario.explore.course import Course
from mario.explore.practice import Practice
from mario.explore.search import Search
from mario.report.console import say
from mario.rl.imitation import Imitation
from mario.rl.learners import EnvMaker, Learner, Optimizer, Rest
from mario.rl.rollout import Update

SEARCH_TURN, MOST_SEARCH_STEPS, MOST_WIDENING_STEPS = 20_000, 5_000_000, 2_000_000
# A route that takes two actions on one picture can't be learned. Another is then searched for.
EPOCHS_IN_A_TURN, TURNS_FOR_A_ROUTE, MOST_ROUTES = 25, 5, 8
CHECK_EVERY = 12_288  # steps, while finishing the first annealing, when the policy is at its best


class Guided:
    """A Learner that goes through the phases. `guidance` says how far it is, and is saved."""

    def __init__(
        self,
        agent: Agent,
        guidance: Guidance,
        optimizer: Optimizer,
        ppo_on: Callable[[EnvMaker, int], Learner],
        generator: torch.Generator,
    ) -> None:
        self._agent, self._guidance, self._ppo_on = agent, guidance, ppo_on
        self.optimizer = optimizer
        self._imitation = Imitation(agent.policy, generator)
        self._search: Search | None = None
        self._ppo: Learner | None = None

    def prepare(self, step: int, most_steps: int) -> Rest:
        if self._guidance.phase == "search":
            return self._find_route()
        if self._guidance.phase == "imitate":
            return self._imitate(most_steps)
        if self._guidance.phase == "widen" and self._wants_routes():
            return self._widen()
        return self._practise(step, most_steps)

    def close(self) -> None:
        if self._ppo is not None:
            self._ppo.close()
        self._ppo = None

    def _find_route(self) -> Rest:
        agent, guidance = self._agent, self._guidance
        route, steps, search = self._search_on()
        if route is None and search.steps >= MOST_SEARCH_STEPS:
            raise MarioError(
                f"No route through {agent.task.name} was found in {search.steps:,} steps of the "
                f"{agent.settings.env.actions} actions. The furthest x was {search.best_x}. "
                "Use --guide none."
            )

        def keep() -> None:
            guidance.search_steps += steps
            if route is not None:
                say(f"Found a route of {len(route)} steps, in {search.steps:,} of search.")
                guidance.route, guidance.routes = route, guidance.routes + 1
                guidance.phase, guidance.imitation_turns = "imitate", 0

        return keep

    def _widen(self) -> Rest:
        """More routes, which a run that only wants a first clear never waits for."""
        guidance = self._guidance
        route, steps, _ = self._search_on()

        def keep() -> None:
            guidance.search_steps += steps
            guidance.widening_steps += steps
            guidance.other_routes += [route] if route else []

        return keep

    def _wants_routes(self) -> bool:
        lacking = 1 + len(self._guidance.other_routes) < self._agent.settings.practice.routes
        return lacking and self._guidance.widening_steps < MOST_WIDENING_STEPS

    def _search_on(self) -> tuple[list[int] | None, int, Search]:
        """One turn: the route if it found one, the steps that it took, and the search."""
        agent, env = self._agent, self._agent.settings.env
        if (search := self._search) is None:
            seed = seeds.derive(seeds.Use.SEARCH, agent.settings.seed, self._guidance.search_steps)
            target, rom = Target.parse(agent.task.name), load_rom(agent.emulation.rom)
            search = Search(target, rom, seed, math.inf, env.actions, env.skip, shun_pipes=True)
        before = search.steps
        route = search.run(SEARCH_TURN)
        self._search = search if route is None else None
        return None if route is None else list(route.actions), search.steps - before, search

    def _imitate(self, most_steps: int) -> Rest:
        """The route is played once a turn, which counts as that many steps."""
        guidance = self._guidance
        actions = guidance.route[:most_steps]
        (shown,) = self._course_of([actions]).shown
        observations, labels = examples(shown, self._imitation)

        def learn() -> Update:
            statistics = self._imitation.fit(observations, labels, EPOCHS_IN_A_TURN)
            learned = statistics["agreement"] == 1 and actions == guidance.route
            guidance.imitation_turns += 1
            if learned or guidance.imitation_turns >= TURNS_FOR_A_ROUTE:
                moving_on = learned or guidance.routes >= MOST_ROUTES
                guidance.phase = "widen" if moving_on else "search"
            return Update(len(actions), [], statistics, worth_checking=learned)

        return learn

    def _course_of(self, routes: list[list[int]]) -> Course:
        return Course(self._agent.task, self._agent.settings.env, self._agent.emulation, routes)

    @cached_property
    def _course(self) -> Course:
        """Once all routes are found."""
        return self._course_of([self._guidance.route, *self._guidance.other_routes])

    @cached_property
    def _coach(self) -> Coach:
        practice = self._agent.settings.practice
        _, starts = self._course.chart(practice)
        return Coach(self._imitation, starts.sections, practice.coaching)

    def _practise(self, step: int, most_steps: int) -> Rest:
        guidance, settings = self._guidance, self._agent.settings
        span = settings.ppo.span(step)
        finishing = span.stop - step <= settings.practice.finish * len(span)
        if self._ppo is None or finishing != (guidance.phase == "finish"):
            self.close()
            guidance.phase = "finish" if finishing else "practise"
            practice = settings.practice.at(step, finishing)
            make_env = partial(Practice, [self._course], settings.num_envs, practice)
            self._ppo = self._ppo_on(make_env, step)
        learn = self._ppo.prepare(step, most_steps)

        def without_drills() -> Update | None:
            """Only episodes from the true start say how good the policy is."""
            if (update := learn()) is None:
                return None
            if not finishing:
                self._coach.follow_up(update)
            whole = [episode for episode in update.episodes if not episode.info["drill"]]
            every = CHECK_EVERY * len(span) // settings.ppo.anneal_steps
            due = (step + update.steps) // every > step // every
            return replace(update, episodes=whole, worth_checking=finishing and due)

        return without_drills
