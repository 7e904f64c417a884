"""PPO's rollouts, collected on Ray actors. In an iteration they all play the same weights."""

import copy
import itertools
import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import torch
from ray.exceptions import ObjectLostError, RayActorError, RayTaskError

from mario.algorithms.backends import Batch, LocalRollouts, RolloutJob
from mario.algorithms.experience import Experience
from mario.algorithms.interface import EnvMaker, FinishedEpisode
from mario.algorithms.settings import PPOSettings
from mario.base.console import say
from mario.base.errors import MarioError
from mario.models.policy import Policy

MOST_LOSSES = 5  # for each worker, with no rollout in between: then replacing them is no cure
LOST = (RayActorError, ObjectLostError)


class RolloutWorker:
    """Tensors travel as NumPy arrays, which Ray passes without copying or pickling their data."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self._open = ExitStack()

    def start(self, policy: Policy, settings: PPOSettings, make_env: EnvMaker, seed: int) -> None:
        """Leaves the job before, if there was one."""
        self._open.close()
        job = RolloutJob(policy, settings, make_env, seed, torch.Generator().manual_seed(seed))
        self._policy, self._rollouts = policy, self._open.enter_context(closing(LocalRollouts(job)))

    def play(
        self, weights: dict[str, np.ndarray], most_steps: int
    ) -> tuple[Experience, list[FinishedEpisode]]:
        self._policy.load_state_dict({name: torch.tensor(part) for name, part in weights.items()})
        experience, episodes = self._rollouts.collect(most_steps)
        return experience.map(torch.Tensor.numpy), [episode.plain() for episode in episodes]


class ActorPool:
    """A rollout backend. Its actors last until the run leaves Ray, since each is slow to start.

    So they start during the search, and serve every phase and lesson.
    """

    def __init__(self, size: int) -> None:
        self._actor_class: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(RolloutWorker)
        self.actors: list[Any] = [self._actor_class.remote() for _ in range(size)]

    def __call__(self, job: RolloutJob) -> "RayRollouts":
        return RayRollouts(job, self)

    def replace(self, number: int) -> Any:
        ray.kill(self.actors[number])
        self.actors[number] = self._actor_class.remote()
        return self.actors[number]


@dataclass
class _Worker:
    actor: Any
    started: Any  # a reference that is ready once it can play


class RayRollouts:
    def __init__(self, job: RolloutJob, pool: ActorPool) -> None:
        self._job, self._pool = job, pool
        self._policy = ray.put(copy.deepcopy(job.policy).cpu())
        self._numbers, self._losses = itertools.count(), 0
        self._workers = [self._brief(actor) for actor in pool.actors]

    def collect(self, most_steps: int) -> Batch | None:
        if not (played := self._play(most_steps)):
            return None
        device, (first, *others) = self._job.policy.device, (experience for experience, _ in played)
        joined = first.map(
            lambda *parts: torch.from_numpy(np.concatenate(parts, 1)).to(device), *others
        )
        return Batch(joined, [episode for _, finished in played for episode in finished])

    def close(self) -> None:
        self._workers.clear()

    def _play(self, most_steps: int) -> list[Any]:
        """A worker that is still starting, or waiting for a core, joins in a later iteration."""
        starting = [worker.started for worker in self._workers]
        ray.wait(starting, timeout=1)
        started = set(ray.wait(starting, num_returns=len(starting), timeout=0)[0])
        ready = [worker for worker in self._workers if worker.started in started]
        if not ready:
            return []
        policy, steps = self._job.policy, math.ceil(most_steps / len(ready))
        weights = ray.put({name: t.cpu().numpy() for name, t in policy.state_dict().items()})
        promises = [worker.actor.play.remote(weights, steps) for worker in ready]
        results = map(self._result, ready, promises)
        return [result for result in results if result is not None]

    def _result(self, worker: _Worker, promise: Any) -> Any:
        try:
            _, result = ray.get([worker.started, promise])
        except RayTaskError as error:
            cause = error.cause if isinstance(error.cause, MarioError) else repr(error.cause)
            raise MarioError(f"A worker failed: {cause}") from None
        except LOST:
            self._replace(worker)
            return None
        self._losses = 0
        return result

    def _replace(self, lost: _Worker) -> None:
        self._losses += 1
        if self._losses > MOST_LOSSES * len(self._workers):
            raise MarioError(
                "Workers keep dying before they have played. Every node needs this same release "
                "of mario-rl. The last good checkpoint is untouched."
            )
        number = self._workers.index(lost)
        say(f"Worker {number} was lost. Another takes its place.")
        self._workers[number] = self._brief(self._pool.replace(number))

    def _brief(self, actor: Any) -> _Worker:
        job = self._job
        seed = job.seed + (next(self._numbers) << 32)  # far apart: environments count up from it
        started = actor.start.remote(self._policy, job.settings, job.make_env, seed)
        return _Worker(actor, started)
