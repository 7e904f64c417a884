"""Guides: the part that tells the runner which algorithm to run next, and in what environments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from mario.algorithms.collectors import playing_in
from mario.algorithms.interface import Phase, Update
from mario.algorithms.nstep_workers import AsynchronousNStep
from mario.algorithms.ppo import PPO, PPOMaker
from mario.base.console import say
from mario.config.settings import Settings
from mario.training.auto_guide import AutoGuide
from mario.training.search_guide import SearchGuide
from mario.training.state import RunState


class Guide(Protocol):
    @property
    def optimizer(self) -> Any: ...

    def algorithm(self) -> Phase:
        """The algorithm for the next iteration."""

    def review(self, update: Update) -> Update:
        """Follow up that iteration's update, and give what the run should count of it."""

    def close(self) -> None: ...


GuideMaker = Callable[[RunState], Guide]


@dataclass(frozen=True)
class Unguided:
    """One algorithm, from start to end."""

    only: Phase
    optimizer: Any
    close: Callable[[], None]

    def algorithm(self) -> Phase:
        return self.only

    def review(self, update: Update) -> Update:
        return update


def guide_for(run: RunState, new_ppo: PPOMaker = PPO, guided: Settings | None = None) -> Guide:
    """`guided` are the settings that an `auto` run takes if search joins in."""
    agent, settings = run.agent, run.settings
    make_env = partial(agent.task.make_env, settings.lesson_env)
    if settings.algo != "ppo":
        each = max(1, settings.num_envs // settings.workers)
        envs = partial(make_env, agent.emulation), [each] * settings.workers
        sarsa = settings.algo == "sarsa"
        nstep = AsynchronousNStep(
            agent.policy, settings.nstep, sarsa, *envs, run.episodes_seed(), run.counters.steps
        )
        return Unguided(nstep, nstep.optimizer, nstep.close)

    def make_ppo() -> PPO:
        return new_ppo(agent.policy, run.settings.ppo, run.generator, None)

    ppo, can_search = make_ppo(), agent.emulation.emulator == "native"
    if settings.guide == "search" and can_search:
        return SearchGuide(run, ppo)
    ppo.collect_with(
        playing_in(partial(make_env, agent.emulation)), settings.num_envs, run.episodes_seed()
    )
    if settings.guide == "auto" and can_search and guided:
        return AutoGuide(run, ppo, guided, make_ppo)
    if settings.guide != "none":
        say("Search needs the native emulator's save states, so for now this is PPO alone.")
    return Unguided(ppo, ppo.optimizer, ppo.close)
