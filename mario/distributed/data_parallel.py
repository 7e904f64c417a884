"""Data-parallel PPO, as in DD-PPO (Wijmans et al., 2020). This is the side of rank 0.

Every process plays in its own environments and takes its own backward passes. The gradients are
averaged, so all take the same steps. Rank 0 alone logs and saves, so the others hold
nothing that a run can't do without.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from mario.algorithms.distillation import Distillation
from mario.algorithms.experience import Batch
from mario.algorithms.group import ALONE
from mario.algorithms.interface import Update
from mario.algorithms.ppo import PPO
from mario.algorithms.rollout import CollectorMaker
from mario.algorithms.settings import PPOSettings
from mario.base import seeds
from mario.base.console import say
from mario.base.errors import MarioError
from mario.distributed import workers
from mario.distributed.learner import Job, packed
from mario.distributed.process_group import ProcessGroup
from mario.distributed.workers import WorkerLost, WorkerPool
from mario.models.policy import Policy
from mario.models.threads import on_threads

MOST_LOSSES = 3  # with no update in between: then starting the workers again is no cure
SLOWEST = 10  # times as long as rank 0, that a worker may take before patience is needed


@dataclass
class Workers:
    """A run's workers. They serve every phase and lesson, since they are slow to start."""

    pool: WorkerPool
    own_parts: dict[tuple[str, str], Any]  # the user's, that the environments need
    step: Callable[[], int]  # that the run has reached
    devices: list[str] | None = None  # of each rank, while they are connected
    losses: int = 0  # since the last update

    def call(self, method: str, *arguments: Any) -> None:
        self.pool.call(method, [arguments] * (len(self.devices or ()) - 1))

    def results(self, began: float) -> list[Any]:
        """Of a call that was made at that time, and whose like rank 0 has now finished."""
        return self.pool.results(workers.PATIENCE + SLOWEST * (time.monotonic() - began))

    def lose(self, cause: WorkerLost) -> None:
        self.pool.stop()
        self.devices, self.losses = None, self.losses + 1
        if self.losses >= MOST_LOSSES:
            raise MarioError(
                f"A worker was lost {self.losses} times in a row ({cause}). Try fewer --workers or "
                "--num-envs. On a cluster, every node needs this same release of mario-rl. The "
                "last good checkpoint is untouched."
            )
        say(f"A worker was lost: {cause}. The workers start again from the present weights.")


class DataParallelPPO(PPO):
    def __init__(
        self,
        others: Workers,
        policy: Policy,
        settings: PPOSettings,
        generator: torch.Generator,
        distillation: Distillation | None = None,
    ) -> None:
        super().__init__(policy, settings, generator, distillation)
        self._others, self._unscaled, self._briefed = others, settings, False

    def collect_with(self, make_collector: CollectorMaker, num_envs: int, seed: int) -> None:
        """The environments are made by the next `collect`, when the optimiser's state is known."""
        self.close()
        self._make_collector, self._num_envs, self._seed = make_collector, num_envs, seed
        self._briefed = False

    def collect(self, most_steps: int) -> Batch | None:
        others = self._others
        with self._in_step():
            if not self._briefed or others.devices is None:
                self._brief()
            assert isinstance(self.group, ProcessGroup)
            began, share = time.monotonic(), math.ceil(most_steps / self.group.size)
            others.call("collect", share)
            self.group.broadcast([*self.policy.parameters()])  # unlike processors round unlike
            batch = super().collect(share)
            assert batch is not None
            for episodes in others.results(began):
                batch.episodes.extend(episodes)
            return batch
        return None

    def update(self, batch: Batch | None, step: int) -> Update | None:
        others = self._others
        if batch is None:
            return None
        steps = self.group.size * batch.experience.targets.numel()
        with self._in_step():
            began = time.monotonic()
            others.call("update", step)
            update = super().update(batch, step)
            others.results(began)
            others.losses = 0
            return update
        return Update(steps, batch.episodes, {})  # the minibatches before the loss were learned

    def _brief(self) -> None:
        others = self._others
        if others.devices is None:
            others.pool.start()
            others.devices = others.pool.connect(self.policy.device.type)
            say(f"{len(others.devices)} workers share gradients from here on.")
        began, self.group = time.monotonic(), ProcessGroup()
        self.settings, envs = self._unscaled.for_workers(
            self.group.size, self._num_envs, others.step()
        )
        # Loading resets what an optimiser has worked out from its state, as it will in theirs.
        self.load_state_dict(state := self.state_dict())
        parts = self.distillation, state, self._make_collector, envs, others.own_parts
        job = packed(Job(self.policy, self.settings, *parts, self.own_loss))
        # Rank 0's comes last, and the next briefing's follow from it, so that none is used twice.
        ranks, use = range(self.group.size), seeds.Use.TRAINING_EPISODES
        *theirs, self._seed = (seeds.derive(use, self._seed, rank) for rank in ranks)
        pairs = zip(others.devices[1:], theirs, strict=True)
        others.pool.call("begin", [(job, device, seed) for device, seed in pairs])
        super().collect_with(self._make_collector, envs, self._seed)
        others.results(began)
        self._briefed = True

    @contextmanager
    def _in_step(self) -> Iterator[None]:
        """A loss inside ends the block. It comes between optimiser steps, so weights are sound."""
        try:
            with on_threads(self._others.pool.threads):
                yield
        except WorkerLost as cause:
            self.group, self._briefed = ALONE, False
            self._others.lose(cause)
