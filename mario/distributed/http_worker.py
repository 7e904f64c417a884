"""`mario work`: play with a learner's weights, and push the experience to it."""

import itertools
import math
import random
import secrets
import threading
import time
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from typing import Any

import httpx
import msgspec
import torch

from mario.agent.agent import Agent
from mario.algorithms.experience import Experience
from mario.algorithms.rollout import EnvCollector
from mario.base import seeds
from mario.base.console import Display, say
from mario.base.errors import MarioError
from mario.config.settings import PPORunSettings
from mario.distributed import wire
from mario.distributed.batches import Layout, PushedBatch
from mario.envs.task import Emulation

FIRST_WAIT, LONGEST_WAIT = 0.1, 10.0  # seconds between tries
TIMEOUT = httpx.Timeout(120, connect=10)
LARGEST_WEIGHTS = 1 << 30
STALE, BUSY = 409, 429


class Finished(Exception):
    pass


@dataclass
class WorkResult:
    steps: int = 0  # that the learner took
    stale_steps: int = 0  # that it did not
    seconds: float = 0
    finished: bool = False  # the learner has

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        ending = " The learner has finished." if self.finished else ""
        return f"Pushed {self.steps:,} steps, and {self.stale_steps:,} that were stale.{ending}"


class Connection:
    def __init__(self, url: str, token: str | None, patience_minutes: float) -> None:
        self.url, self._patience = url, 60 * patience_minutes
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            self._client = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT)
        except httpx.InvalidURL as error:
            raise MarioError(f"{url!r} is not a valid address: {error}") from None
        self._finished, self._closed = threading.Event(), threading.Event()
        self._lookout = threading.Thread(target=self._look_out, daemon=True)
        self._lookout.start()

    def settings(self) -> PPORunSettings:
        try:
            return msgspec.convert(self._ask("/settings").json()["settings"], PPORunSettings)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            raise MarioError(f"{self.url} is not a `mario serve` of this release.") from None

    def exchange(self, batch: wire.Arrays | None) -> tuple[wire.Arrays, bool]:
        """The newest weights, and whether the batch went into them."""
        reply = None if batch is None else self._ask("/batch", wire.encode(batch))
        taken = reply is not None and reply.status_code != STALE
        body = (reply if reply and taken else self._ask("/weights")).content
        try:
            return wire.decode(body, largest=LARGEST_WEIGHTS), taken
        except wire.Refusal as refusal:
            raise MarioError(f"{self.url} sent weights that can't be read. {refusal}") from None

    def close(self) -> None:
        self._closed.set()
        self._lookout.join()
        self._client.close()

    def _look_out(self) -> None:
        """A learner that has finished soon exits: within a slow rollout, or a wait to try again."""
        while not self._closed.wait(wire.LOOKOUT_SECONDS):
            with suppress(httpx.HTTPError, ValueError, KeyError, TypeError):
                if self._client.get("/status", timeout=2 * wire.LOOKOUT_SECONDS).json()["finished"]:
                    self._finished.set()

    def _ask(self, route: str, body: bytes | None = None) -> httpx.Response:
        deadline, headers = time.monotonic() + self._patience, {"Content-Type": wire.TENSORS}
        for attempt in itertools.count():
            if self._finished.is_set():
                raise Finished
            try:
                method = "GET" if body is None else "POST"
                reply = self._client.request(method, route, content=body, headers=headers)
                if not reply.is_server_error and reply.status_code != BUSY:
                    break
                problem = f"status {reply.status_code}"
            except httpx.RequestError as error:
                problem = str(error) or type(error).__name__
            if time.monotonic() >= deadline:
                raise MarioError(f"Gave up on {self.url}: {problem}. Is `mario serve` running?")
            if attempt == 0:
                say(f"{self.url} is not answering ({problem}). Trying again.")
            # With some chance in it, so that workers don't all come back at once.
            self._finished.wait(
                min(FIRST_WAIT * 2 ** min(attempt, 20), LONGEST_WAIT) * random.uniform(0.5, 1)
            )
        if reply.status_code == wire.FINISHED:
            raise Finished
        if not reply.is_success and reply.status_code != STALE:
            reason = " ".join(reply.text[:300].split())
            raise MarioError(f"{self.url} answered {reply.status_code}: {reason}")
        return reply


def work(
    learner: Connection,
    emulation: Emulation,
    num_envs: int | None,
    steps: int | None,
    seed: int | None,
) -> WorkResult:
    began, result = time.monotonic(), WorkResult(finished=True)
    with closing(learner), suppress(Finished):
        _play(learner, emulation, num_envs, math.inf if steps is None else steps, seed, result)
        result.finished = False
    result.seconds = time.monotonic() - began
    return result


def _play(
    learner: Connection,
    emulation: Emulation,
    num_envs: int | None,
    budget: float,
    seed: int | None,
    result: WorkResult,
) -> None:
    settings = learner.settings()
    agent, envs = Agent(settings, emulation, "cpu"), num_envs or settings.num_envs
    chosen = secrets.randbits(62) if seed is None else seed
    seed, ppo = seeds.derive(seeds.Use.TRAINING_EPISODES, chosen), settings.ppo
    say(f"Playing {settings.target} for {learner.url}, in {envs} environments.")
    env = agent.task.make_env(settings.lesson_env, agent.emulation, envs)
    with closing(env), closing(Display()) as display:
        layout = Layout(env.single_observation_space, env.single_action_space, agent.task.goal)
        collector = EnvCollector(env, agent.policy, seed, torch.Generator().manual_seed(seed))
        weights, _ = learner.exchange(None)
        while (left := budget - result.steps) > 0:
            version = _load(agent, weights)
            rollout = collector.collect(math.ceil(min(ppo.rollout_steps, left / envs)), ppo.greedy)
            batch = PushedBatch(version, Experience.of(rollout, ppo), rollout.episodes)
            weights, taken = learner.exchange(layout.pack(batch))
            result.steps += rollout.steps * taken
            result.stale_steps += rollout.steps * (not taken)
            if not taken and learner.settings() != settings:
                raise MarioError(f"{learner.url} now trains with other settings. Start again.")
            display.show({"pushed": f"{result.steps:,}", "stale": f"{result.stale_steps:,}"})


def _load(agent: Agent, weights: wire.Arrays) -> int:
    try:
        version = int(weights.pop("version"))
        agent.policy.load_state_dict({name: torch.tensor(part) for name, part in weights.items()})
    except (KeyError, RuntimeError):
        raise MarioError("The learner's weights don't fit its settings. Start again.") from None
    return version
