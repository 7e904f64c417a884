"""Where requests meet the training loop. They queue, and only the loop touches the weights."""

import copy
import itertools
import math
import queue
import shutil
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mario.agent import checkpoint
from mario.agent.agent import spaces_of
from mario.algorithms.experience import Batch
from mario.algorithms.interface import Update
from mario.algorithms.ppo import PPO
from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.config.settings import PPORunSettings
from mario.distributed.batches import Layout, PushedBatch
from mario.distributed.wire import FINISHED, Arrays, Refusal
from mario.training.run import Run
from mario.training.run_files import RunFiles

MOST_WAITING = 256
IDLE_SECONDS = 0.25  # after which the loop goes round, to watch its clock

Work = Callable[[int], Update]  # given the run's step


class Request(NamedTuple):
    work: Work
    reply: Future[Arrays]


def finished() -> Refusal:
    return Refusal(FINISHED, "Training has finished.")


class HttpLearner:
    """An Algorithm whose experience is pushed to it."""

    def __init__(self, run: Run[PPORunSettings, Any], files: RunFiles, lag: int) -> None:
        agent, step, self.settings, self._files = run.agent, run.counters.steps, run.settings, files
        self.layout = Layout(*spaces_of(run.settings, agent.emulation), agent.task.goal)
        self._ppo = PPO(agent.policy, run.settings.ppo, run.generator)
        self.optimizer = self._ppo.optimizer
        self._waiting: queue.Queue[Request] = queue.Queue(MOST_WAITING)
        self._versions: deque[int] = deque(maxlen=lag + 1)  # those that a batch may be from
        self._lock = threading.Lock()
        self.steps = step
        self.closed: Refusal | None = None  # the answer to everything from then on
        self._publish(step)

    def push(self, batch: PushedBatch) -> Future[Arrays]:
        """These two are for any thread. They give the weights that result."""
        return self._enqueue(partial(self._learn, batch))

    def restore(self, name: str) -> Future[Arrays]:
        return self._enqueue(partial(self._restore, name))

    def collect(self, most_steps: int) -> Request | None:
        try:
            return self._waiting.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return None

    def update(self, batch: Request | None, step: int) -> Update | None:
        if batch is None or not batch.reply.set_running_or_notify_cancel():
            return None
        try:
            update = batch.work(step)
        except Refusal as refusal:
            batch.reply.set_exception(refusal)
            return None
        batch.reply.set_result(self.weights)
        return update

    def state_dict(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict)

    def close(self) -> None:
        self.turn_away(Refusal(503, "The learner is stopping. Try again."))

    def turn_away(self, refusal: Refusal) -> None:
        with self._lock:
            self.closed = refusal
            while not self._waiting.empty():
                if (reply := self._waiting.get().reply).set_running_or_notify_cancel():
                    reply.set_exception(refusal)

    def _enqueue(self, work: Work) -> Future[Arrays]:
        reply: Future[Arrays] = Future()
        with self._lock:
            if self.closed is not None:
                raise Refusal(self.closed.status, str(self.closed))
            if self._waiting.full():
                raise Refusal(429, "Too many batches are waiting. Try again.")
            self._waiting.put(Request(work, reply))
        return reply

    def _learn(self, batch: PushedBatch, step: int) -> Update:
        if batch.version not in self._versions:
            raise Refusal(
                409,
                f"The batch is stale: it is from version {batch.version}, and only "
                f"{self._versions[0]} to {self._versions[-1]} are taken. Get the weights again.",
            )
        policy, before = self._ppo.policy, self._state()
        experience = batch.experience.map(lambda tensor: tensor.to(policy.device))
        update = self._ppo.update(Batch(experience, batch.episodes, {}), step)
        assert update is not None
        moments = self.optimizer.state_dict()["state"].values()
        tensors = [*policy.state_dict().values(), *(t for each in moments for t in each.values())]
        if not all(
            map(math.isfinite, [*update.statistics.values(), *(t.sum().item() for t in tensors)])
        ):
            self._load(*before)
            raise Refusal(422, "The batch made the loss NaN or infinite, and was undone.")
        self.steps = step + update.steps
        self._publish(max(self.steps, self._versions[-1] + 1))
        return update

    def _restore(self, name: str, step: int) -> Update:
        """The steps that were spent stay counted."""
        names = {path.name: path for path in self._files.folder.glob("*.pt")}
        if name not in names:
            raise Refusal(
                404, f"No such checkpoint. The run's folder has {', '.join(sorted(names))}."
            )
        try:
            stored = checkpoint.read(names[name])
        except MarioError as error:
            raise Refusal(422, str(error)) from None
        mine, theirs = self._ppo.policy.state_dict(), stored.weights
        shapes = [{key: tensor.shape for key, tensor in each.items()} for each in (mine, theirs)]
        if shapes[0] != shapes[1] or stored.settings.algo != "ppo":
            raise Refusal(422, f"{name} holds another kind of network than this run's.")
        self._back_up()
        self._load(theirs, stored.optimizer or self.optimizer.state_dict())
        version = self._versions[-1] + 1
        self._versions.clear()
        self._publish(version)
        return Update(0, [], {})

    def _back_up(self) -> None:
        """Copy the run's last save to a name that no earlier restore has used."""
        first = self._files.before_restore
        numbered = (first.with_stem(f"{first.stem}_{number}") for number in itertools.count(2))
        free = next(path for path in itertools.chain([first], numbered) if not path.exists())
        with replacing(free) as temporary:
            shutil.copyfile(self._files.latest, temporary)

    def _state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return copy.deepcopy((self._ppo.policy.state_dict(), self.optimizer.state_dict()))

    def _load(self, weights: dict[str, Any], optimizer: dict[str, Any]) -> None:
        self._ppo.policy.load_state_dict(weights)
        self.optimizer.load_state_dict(optimizer)

    def _publish(self, version: int) -> None:
        weights = {
            name: t.cpu().numpy().copy() for name, t in self._ppo.policy.state_dict().items()
        }
        self._versions.append(version)
        self.weights: Arrays = weights | {"version": np.array(version)}

    def described(self) -> dict[str, Any]:
        fields = {name: asdict(field) for name, field in self.layout.steps.items()}
        return {"settings": asdict(self.settings), "batch": fields}
