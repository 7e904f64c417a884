"""The phases of a guided run: find a route, imitate it, practise along it, and finish."""

from dataclasses import replace
from functools import cached_property, partial

from mario.algorithms.imitation import Imitation
from mario.algorithms.interface import Phase, Update
from mario.base.console import say
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.recipes.cloning import RouteImitation
from mario.recipes.guidance import Guidance, GuidedSettings
from mario.recipes.ppo_recipe import new_ppo, play_in, ppo_alone
from mario.recipes.route_search import RouteSearch
from mario.search.route import Route
from mario.training.phases import Phases
from mario.training.run import Run

CHECK_EVERY = 12_288  # steps, while finishing the first annealing, when the policy is at its best
PATIENCE = 100_000  # steps without a gain of ground, after which search joins in
LEAST_GAIN = 32  # pixels; less is only a different death in the same place

GuidedRun = Run[GuidedSettings, Guidance]


class AlongARoute(Phases):
    """`--guide search`. The run's state says which phase it has reached."""

    def __init__(self, run: GuidedRun) -> None:
        self._run, self._ppo = run, new_ppo(run)
        super().__init__(self._ppo)
        env, actions = run.settings.env, tuple(run.state.route)
        route = Route(run.agent.task.name, actions, env.actions, env.skip)
        if actions and not route.clears(rom=run.agent.emulation.rom):  # of another ROM or skip
            run.state = Guidance()
        self._imitation = Imitation(run.agent.policy, run.generator)
        self._search = RouteSearch(run)
        self._practising = False

    @property
    def name(self) -> str:
        return self._run.state.phase

    def next(self) -> Phase:
        run, phase = self._run, self._run.state.phase
        if phase == "search" or (phase == "widen" and self._search.wants_more()):
            return self._search
        if phase == "imitate":
            return RouteImitation(run.agent, run.state, self._imitation)
        settings, step = run.settings, run.counters.steps
        span = settings.ppo.span(step)
        finishing = span.stop - step <= settings.practice.finish * len(span)
        if not self._practising or finishing != (phase == "finish"):
            run.state.phase, self._practising = "finish" if finishing else "practise", True
            practice = settings.practice.at(step - run.counters.lesson_start + 1, finishing)
            make_env = partial(Practice, [self._demonstrations], settings=practice)
            play_in(run, self._ppo, make_env)
        return self._ppo

    def review(self, update: Update) -> Update:
        if not self._practising:
            return update
        ppo, step = self._run.settings.ppo, self._run.counters.steps
        finishing = self._run.state.phase == "finish"
        every = CHECK_EVERY * len(ppo.span(step)) // ppo.anneal_steps
        due = (step + update.steps) // every > step // every
        return replace(without_drills(update), worth_checking=finishing and due)

    @cached_property
    def _demonstrations(self) -> Demonstrations:
        """The states along all routes, once those are found."""
        agent, guidance = self._run.agent, self._run.state
        routes = [guidance.route, *guidance.other_routes]
        return Demonstrations(agent.task, agent.settings.env, agent.emulation, routes)


class SearchOnNeed(Phases):
    """`--guide auto`: PPO alone for as long as it gains ground, and then along a route.

    Once search has joined in, the run is a `search` run, and is stored as one.
    """

    def __init__(self, run: GuidedRun, with_search: GuidedSettings) -> None:
        super().__init__(ppo_alone(run))
        self._run, self._with_search = run, with_search
        self._joined: AlongARoute | None = None

    @property
    def name(self) -> str | None:
        return self._joined.name if self._joined else None

    def next(self) -> Phase:
        if self._joined is None and (reason := self._reason_for_search()):
            self._join(reason)
        return self._joined.next() if self._joined else self.algorithm

    def review(self, update: Update) -> Update:
        if self._joined:
            return self._joined.review(update)
        guidance = self._run.state
        furthest = max((int(episode.info["x_pos"]) for episode in update.episodes), default=0)
        if furthest >= guidance.gain_x + LEAST_GAIN:
            guidance.gain_x, guidance.gain_step = furthest, self._run.counters.steps + update.steps
        return update

    def _reason_for_search(self) -> str | None:
        run, waited = self._run, self._run.counters.steps - self._run.state.gain_step
        if run.verdict.keepable:
            return "PPO has cleared the stage, so it has no more ground to gain"
        if run.state.gain_x and waited >= PATIENCE:
            return f"PPO has got no further than x {run.state.gain_x} in {waited:,} steps"
        return None

    def _join(self, reason: str) -> None:
        run = self._run
        say(
            f"Step {run.counters.steps:,}: {reason}. Search joins in, and practice will have "
            f"{self._with_search.num_envs} environments."
        )
        self.algorithm.close()
        run.settings = self._with_search
        self._joined = AlongARoute(run)
        self.algorithm = self._joined.algorithm


def without_drills(update: Update) -> Update:
    """Only episodes from the true start say how good the policy is."""
    return replace(update, episodes=[each for each in update.episodes if not each.info["drill"]])
