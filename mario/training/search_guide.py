"""`--guide search`: find a route, imitate it, practise along it, and finish from the true start."""

from dataclasses import replace
from functools import cached_property, partial

from mario.algorithms.collectors import playing_in
from mario.algorithms.imitation import Imitation
from mario.algorithms.interface import Phase, Update
from mario.algorithms.ppo import PPO
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.search.route import Route
from mario.training.cloning import RouteImitation
from mario.training.route_search import RouteSearch
from mario.training.state import RunState

CHECK_EVERY = 12_288  # steps, while finishing the first annealing, when the policy is at its best


class SearchGuide:
    """A Guide that goes through those phases. The run's `guidance` says how far it is."""

    def __init__(self, run: RunState, ppo: PPO) -> None:
        self._run, self._ppo, self.optimizer, self.close = run, ppo, ppo.optimizer, ppo.close
        env, actions = run.settings.env, tuple(run.guidance.route)
        route = Route(run.agent.task.name, actions, env.actions, env.skip)
        if actions and not route.clears(rom=run.agent.emulation.rom):  # of another ROM or skip
            run.forget_routes()
        self._imitation = Imitation(run.agent.policy, run.generator)
        self._search = RouteSearch(run.agent, run.guidance)
        self._practising = False

    def algorithm(self) -> Phase:
        run, phase = self._run, self._run.guidance.phase
        if phase == "search" or (phase == "widen" and self._search.wants_more()):
            return self._search
        if phase == "imitate":
            return RouteImitation(run.agent, run.guidance, self._imitation)
        settings, step = run.settings, run.counters.steps
        span = settings.ppo.span(step)
        finishing = span.stop - step <= settings.practice.finish * len(span)
        if not self._practising or finishing != (phase == "finish"):
            run.guidance.phase, self._practising = "finish" if finishing else "practise", True
            practice = settings.practice.at(step, finishing)
            make_env = partial(Practice, [self._demonstrations], settings=practice)
            self._ppo.collect_with(playing_in(make_env), settings.num_envs, run.episodes_seed())
        return self._ppo

    def review(self, update: Update) -> Update:
        if not self._practising:
            return update
        ppo, step = self._run.settings.ppo, self._run.counters.steps
        finishing = self._run.guidance.phase == "finish"
        every = CHECK_EVERY * len(ppo.span(step)) // ppo.anneal_steps
        due = (step + update.steps) // every > step // every
        return replace(without_drills(update), worth_checking=finishing and due)

    @cached_property
    def _demonstrations(self) -> Demonstrations:
        """Of all routes, once they are found."""
        agent, guidance = self._run.agent, self._run.guidance
        routes = [guidance.route, *guidance.other_routes]
        return Demonstrations(agent.task, agent.settings.env, agent.emulation, routes)


def without_drills(update: Update) -> Update:
    """Only episodes from the true start say how good the policy is."""
    return replace(update, episodes=[each for each in update.episodes if not each.info["drill"]])
