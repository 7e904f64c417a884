"""Where requests meet the training loop. They queue, and only the loop touches the weights."""

import copy
import math
import queue
import shutil
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from mario import checkpoint
from mario.errors import MarioError
from mario.learning import Job
from mario.remote.batches import Batch, Layout
from mario.remote.wire import FINISHED, Arrays, Refusal
from mario.rl.learners import Rest
from mario.rl.rollout import Update
from mario.run import RunFiles

MOST_WAITING = 256
IDLE_SECONDS = 0.25  # after which the loop gets a turn, to watch its clock

Work = Callable[[int], Update | None]  # given the run's step


def finished() -> Refusal:
    return Refusal(FINISHED, "Training has finished.")


class Exchange:
    """A Learner whose experience is pushed to it."""

    def __init__(self, job: Job, files: RunFiles, layout: Layout, step: int, lag: int) -> None:
        self.settings, self.layout, self.optimizer = job.settings, layout, job.ppo.optimizer
        self._ppo, self._files = job.ppo, files
        self._waiting: queue.Queue[tuple[Work, Future[Arrays]]] = queue.Queue(MOST_WAITING)
        self._versions: deque[int] = deque(maxlen=lag + 1)  # those that a batch may be from
        self._lock = threading.Lock()
        self.steps = step
        self.closed: Refusal | None = None  # the answer to everything from then on
        self._publish(step)

    def push(self, batch: Batch) -> Future[Arrays]:
        """These two are for any thread. They give the weights that result."""
        return self._enqueue(partial(self._learn, batch))

    def restore(self, name: str) -> Future[Arrays]:
        return self._enqueue(partial(self._restore, name))

    def prepare(self, step: int, most_steps: int) -> Rest:
        try:
            work, reply = self._waiting.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return lambda: None

        def answer() -> Update | None:
            if not reply.set_running_or_notify_cancel():
                return None
            try:
                update = work(step)
            except Refusal as refusal:
                reply.set_exception(refusal)
                return None
            reply.set_result(self.weights)
            return update

        return answer

    def close(self) -> None:
        self.turn_away(Refusal(503, "The learner is stopping. Try again."))

    def turn_away(self, refusal: Refusal) -> None:
        with self._lock:
            self.closed = refusal
            while not self._waiting.empty():
                if (reply := self._waiting.get()[1]).set_running_or_notify_cancel():
                    reply.set_exception(refusal)

    def _enqueue(self, work: Work) -> Future[Arrays]:
        reply: Future[Arrays] = Future()
        with self._lock:
            if self.closed is not None:
                raise Refusal(self.closed.status, str(self.closed))
            if self._waiting.full():
                raise Refusal(429, "Too many batches are waiting. Try again.")
            self._waiting.put((work, reply))
        return reply

    def _learn(self, batch: Batch, step: int) -> Update:
        if batch.version not in self._versions:
            raise Refusal(
                409,
                f"The batch is stale: it is from version {batch.version}, and only "
                f"{self._versions[0]} to {self._versions[-1]} are taken. Get the weights again.",
            )
        policy, before = self._ppo.policy, self._state()
        experience = batch.experience.map(lambda tensor: tensor.to(policy.device))
        statistics = self._ppo.update(experience, step)
        moments = self.optimizer.state_dict()["state"].values()
        tensors = [*policy.state_dict().values(), *(t for each in moments for t in each.values())]
        if not all(map(math.isfinite, [*statistics.values(), *(t.sum().item() for t in tensors)])):
            self._load(*before)
            raise Refusal(422, "The batch made the loss NaN or infinite, and was undone.")
        update = Update(experience.targets.numel(), batch.episodes, statistics)
        self.steps = step + update.steps
        self._publish(max(self.steps, self._versions[-1] + 1))
        return update

    def _restore(self, name: str, step: int) -> None:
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
        shutil.copyfile(self._files.latest, self._files.before_restore)
        self._load(theirs, stored.optimizer or self.optimizer.state_dict())
        version = self._versions[-1] + 1
        self._versions.clear()
        self._publish(version)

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
