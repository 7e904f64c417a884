"""A worker's side of data-parallel PPO: it does as rank 0 does, in environments of its own."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import torch

from mario.algorithms.distillation import Distillation
from mario.algorithms.interface import FinishedEpisode
from mario.algorithms.own_loss import OwnLoss
from mario.algorithms.ppo import PPO
from mario.algorithms.rollout import CollectorMaker
from mario.algorithms.settings import PPOSettings
from mario.base import plugins
from mario.base.errors import MarioError
from mario.distributed import process_group
from mario.distributed.workers import WorkerLost
from mario.evaluation.episodes import Evaluator
from mario.evaluation.results import Episode
from mario.models.policy import Policy
from mario.models.threads import on_threads


@dataclass(frozen=True)
class Job:
    policy: Policy
    settings: PPOSettings
    distillation: Distillation | None
    optimizer: dict[str, Any]
    make_collector: CollectorMaker
    num_envs: int
    own_parts: dict[tuple[str, str], Any]  # the user's, by name
    own_loss: OwnLoss | None


def packed(thing: object) -> bytes:
    """For a worker of this same command, which puts the tensors on its own device."""
    torch.save(thing, buffer := io.BytesIO(), cloudpickle)
    return buffer.getvalue()


def _unpacked(data: bytes, device: str) -> Any:
    return torch.load(io.BytesIO(data), device, weights_only=False)


class Learner:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._ppo: PPO | None = None
        self._evaluator = Evaluator()

    def answer(self, method: str, *arguments: Any) -> Any:
        """A method's result, or else an exception for rank 0 to raise."""
        try:
            with on_threads(self._threads):
                return getattr(self, method)(*arguments)
        except Exception as error:
            process_group.leave()
            if isinstance(error, MemoryError | torch.OutOfMemoryError):
                return WorkerLost("it ran out of memory")
            if isinstance(error, WorkerLost):
                return error
            cause = error if isinstance(error, MarioError) else repr(error)
            return MarioError(f"A worker failed: {cause}")

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def begin(self, packed_job: bytes, device: str, seed: int) -> None:
        """Leaves the job before, if there was one."""
        if self._ppo is not None:
            self._ppo.close()
        self._evaluator.close()  # another lesson may have other settings
        job = _unpacked(packed_job, device)
        plugins.given.update(job.own_parts)
        generator = torch.Generator().manual_seed(seed)
        self._ppo = PPO(job.policy, job.settings, generator, job.distillation)
        self._ppo.own_loss = job.own_loss
        self._ppo.group = self._group = process_group.ProcessGroup()
        self._ppo.load_state_dict(job.optimizer)
        self._ppo.collect_with(job.make_collector, job.num_envs, seed)

    def collect(self, most_steps: int) -> list[FinishedEpisode]:
        assert self._ppo is not None
        self._group.broadcast([*self._ppo.policy.parameters()])
        self._batch = self._ppo.collect(most_steps)
        assert self._batch is not None
        return [episode.plain() for episode in self._batch.episodes]

    def update(self, step: int) -> None:
        assert self._ppo is not None
        self._ppo.update(self._batch, step)

    def evaluate(
        self, packed_agents: bytes, device: str, numbers: range, *how: Any
    ) -> list[Episode]:
        self._evaluator.agents = _unpacked(packed_agents, device)
        return self._evaluator.play(numbers, *how)
