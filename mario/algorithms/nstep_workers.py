"""Worker processes that update one shared network, for n-step Q-learning and Sarsa."""

import copy
import signal
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from statistics import fmean
from typing import Any

import torch
from torch import multiprocessing

from mario.algorithms.interface import EnvMaker, Update
from mario.algorithms.nstep import Shared, Worker
from mario.algorithms.settings import NStepSettings
from mario.base.errors import MarioError
from mario.base.signals import STOPS
from mario.models.policy import Policy
from mario.models.threads import on_threads


def _serve(
    line: Connection, shared: Shared, number: int, make_env: EnvMaker, num_envs: int, seed: int
) -> None:
    """A worker's life. It ends when the main process does, because that closes the line."""
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)  # the main process saves first, then ends the workers
    with on_threads(1), closing(make_env(num_envs)) as env, suppress(EOFError, ConnectionError):
        try:
            worker = Worker(shared, number, env, seed)
            line.send("ready")
            while True:
                line.send(worker.work(*line.recv()))
        except MarioError as error:
            line.send(error)


class AsynchronousNStep:
    """Workers run freely for a round, then pause, so that what is tested is what is saved."""

    def __init__(
        self,
        policy: Policy,
        settings: NStepSettings,
        sarsa: bool,
        make_env: EnvMaker,
        envs: list[int],
        seed: int,
        step: int,
    ) -> None:
        """`envs` has the number of each worker's environments."""
        self._make_env, self._envs, self._seed, self._step = make_env, envs, seed, step
        self._processes: dict[Connection, Any] = {}
        # RMSprop with shared statistics, as in the paper. A step on zeros creates them.
        parameters = list(policy.parameters())
        self.optimizer: torch.optim.Optimizer = torch.optim.RMSprop(parameters, eps=1e-5)
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self._shared = Shared(
            policy, copy.deepcopy(policy), self.optimizer, settings, sarsa, len(envs)
        )

    def collect(self, most_steps: int) -> Update:
        """Workers learn as they play, and the shared weights are sound at any moment."""
        if not self._processes:
            self._start()
        quota = -(-min(most_steps, self._shared.settings.round_steps) // len(self._envs))
        return self._round(self._step, quota)

    def update(self, batch: Update, step: int) -> Update:
        self._step = step + batch.steps
        return batch

    def state_dict(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict)

    def close(self) -> None:
        for line, process in self._processes.items():
            line.close()
            process.kill()
            process.join()
        self._processes = {}

    def _start(self) -> None:
        """Not in `__init__`: a resumed optimiser's state must be loaded before it is shared."""
        self.optimizer.param_groups[0]["lr"] = self._shared.settings.learning_rate
        context = multiprocessing.get_context("spawn")  # it moves each tensor to shared memory
        for number, num_envs in enumerate(self._envs):
            ours, theirs = context.Pipe()
            seed = self._seed + (number << 16)  # far apart: environments count up from it
            arguments = theirs, self._shared, number, self._make_env, num_envs, seed
            process = context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            self._processes[ours] = process
            theirs.close()
        self._hear_from_all()

    def _round(self, step: int, quota: int) -> Update:
        for line in self._processes:
            with suppress(ConnectionError):  # a dead worker is reported when it fails to answer
                line.send((step, quota))
        updates: list[Update] = self._hear_from_all()
        return Update(
            sum(update.steps for update in updates),
            [episode for update in updates for episode in update.episodes],
            {key: fmean(each.statistics[key] for each in updates) for key in updates[0].statistics},
            algorithm="sarsa" if self._shared.sarsa else "q",
        )

    def _hear_from_all(self) -> list[Any]:
        answers: dict[Any, Any] = {}
        while waiting := [line for line in self._processes if line not in answers]:
            line: Any = wait(waiting)[0]
            try:
                answers[line] = line.recv()
            except (EOFError, ConnectionError):
                process = self._processes[line]
                process.join()
                raise MarioError(
                    f"Worker {list(self._processes).index(line)} (process {process.pid}) died with "
                    f"exit code {process.exitcode}. The last good checkpoint is untouched: run "
                    "the command again to carry on."
                ) from None
            if isinstance(answers[line], MarioError):
                raise answers[line]
        return list(answers.values())
