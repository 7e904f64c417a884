"""A run's checks, with the episodes shared out between its workers."""

import time
from itertools import chain, pairwise
from typing import Any

from mario.base.cores import usable_cores
from mario.distributed.data_parallel import Workers
from mario.distributed.learner import packed
from mario.distributed.workers import WorkerLost
from mario.evaluation.episodes import Entrant, Evaluator
from mario.evaluation.results import EvalResult
from mario.models.threads import on_threads

FEWEST_EPISODES = 4  # for each worker; a batch of fewer is hardly quicker


class SharedEvaluator(Evaluator):
    """An episode's number decides its noise, so who plays it makes no difference."""

    def __init__(self, others: Workers, *agents: Entrant) -> None:
        super().__init__(*agents)
        self._others = others

    def evaluate(self, protocol: str, episodes: int, seed: int, sample: bool = False) -> EvalResult:
        others, total = self._others, len(self.agents) * episodes
        with on_threads(others.pool.threads if others.devices else usable_cores()):
            if others.devices and not sample and total >= FEWEST_EPISODES * len(others.devices):
                try:
                    return self._share(others.devices, total, protocol, episodes, seed)
                except WorkerLost as cause:
                    others.lose(cause)
            return super().evaluate(protocol, episodes, seed, sample)

    def _share(self, devices: list[str], total: int, *how: Any) -> EvalResult:
        ends = (total * rank // len(devices) for rank in range(len(devices) + 1))
        ours, *theirs = (range(*pair) for pair in pairwise(ends))
        began, agents = time.monotonic(), packed(self.agents)
        shares = zip(devices[1:], theirs, strict=True)
        self._others.pool.call("evaluate", [(agents, *share, *how) for share in shares])
        return EvalResult([*self.play(ours, *how), *chain(*self._others.results(began))])
