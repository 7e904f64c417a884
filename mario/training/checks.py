"""Checks: the greedy episodes that a run plays to see how good its policy is."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from mario.agent.agent import Agent
from mario.agent.progress import Record
from mario.base import seeds
from mario.envs.make import each_target
from mario.evaluation.episodes import Evaluator
from mario.evaluation.results import EvalResult
from mario.training.goals import Yardstick
from mario.training.logger import Logger
from mario.training.run import Run

Targets = tuple[str, ...]  # none means the run's own

MOST_MEMBERS = 1000  # past which a check draws from a set, and does not play each of its levels


def members(targets: Sequence[str]) -> list[str]:
    """What a check of these targets plays: each of a set's levels in the set's place."""
    each = [name for target in targets for name in each_target(target)]
    return each if len(each) <= MOST_MEMBERS else list(targets)


class Checks:
    def __init__(self, run: Run[Any, Any], logger: Logger) -> None:
        self._run, self._logger = run, logger
        self._evaluators: dict[Targets, Evaluator] = {}
        self._played: dict[tuple[str, int, Targets], tuple[int, EvalResult]] = {}  # with its seed

    def measure(self, protocol: str, episodes: int, targets: Targets = ()) -> EvalResult:
        """Play the run's policy on seeds not used before, and log how it did."""
        run = self._run
        seed = seeds.derive(
            seeds.Use.CHECKS_IN_TRAINING, run.settings.seed, run.counters.evaluations
        )
        if targets not in self._evaluators:
            self._evaluators[targets] = self._evaluator(run.agent, targets)
        result = self._counted(self._evaluators[targets].evaluate(protocol, episodes, seed))
        self._played[protocol, episodes, targets] = seed, result
        self._logger.evaluation(protocol, result, targets)
        return result

    def measure_held_out(self) -> None:
        """Under the noise that the policy is judged by, or else under that of its training."""
        settings, agent = self._run.settings, self._run.agent
        if settings.held_out:
            protocol = settings.evaluation.protocol or agent.settings.env.protocol
            protocol = protocol if protocol in agent.task.protocols else agent.task.protocols[0]
            episodes = math.ceil(
                settings.evaluation.held_out_episodes / len(members(settings.held_out))
            )
            all_alike = agent.task.deterministic and protocol == "fixed"
            self.measure(protocol, 1 if all_alike else episodes, settings.held_out)

    def known_record(self, yardstick: Yardstick) -> Record | None:
        """The present weights' record, if they have played the yardstick's episodes."""
        played = self._played.get(_key(yardstick))
        return played and yardstick.record(played[1])

    def compare(self, other: Agent, yardstick: Yardstick) -> tuple[Record, Record]:
        """The records of the run's policy and of another, on the same episodes."""
        if _key(yardstick) not in self._played:
            self.measure(*_key(yardstick))
        seed, ours = self._played[_key(yardstick)]
        with closing(self._evaluator(other, yardstick.targets)) as evaluator:
            theirs = self._counted(evaluator.evaluate(yardstick.protocol, yardstick.episodes, seed))
        return yardstick.record(ours), yardstick.record(theirs)

    def forget(self) -> None:
        """The weights have changed, so what they played says nothing more."""
        self._played.clear()

    def close(self) -> None:
        self.forget()
        while self._evaluators:
            self._evaluators.popitem()[1].close()

    def _evaluator(self, agent: Agent, targets: Targets) -> Evaluator:
        settings = self._run.settings
        names = members(targets or settings.stages or [settings.target])
        return self._run.learners.evaluator(*map(agent.on, names))

    def _counted(self, result: EvalResult) -> EvalResult:
        self._run.counters.evaluations += 1
        self._run.counters.evaluation_steps += sum(episode.steps for episode in result.episodes)
        return result


def _key(yardstick: Yardstick) -> tuple[str, int, Targets]:
    return yardstick.protocol, yardstick.episodes, yardstick.targets
