"""The policy's side of a rollout, for one feed: fetch, act, store, and send the actions back."""

from contextlib import nullcontext

import torch
from torch import Tensor

from mario.algorithms.feeds import ACTIONS, EXAMPLE, FIRST, Feed, RemoteFeed
from mario.algorithms.games import Outcomes
from mario.algorithms.rollout import Rollout
from mario.base.errors import MarioError
from mario.models.encoders import Observation
from mario.models.graphs import recorded
from mario.models.policy import Policy


class Actor:
    """On CUDA a whole step is one graph, on its own stream, so actors don't hold each other up.

    Even the step's number is on the device, since a graph is the same at every step. An actor acts
    once more than its feed steps, for the values of the observations that follow the rollout.
    """

    def __init__(self, policy: Policy, feed: Feed | RemoteFeed, steps: int, state: Tensor) -> None:
        """It has room for rollouts of so many `steps`. `state` is the policy's, for the next."""
        device, shape = policy.device, (steps + 1, len(state))
        self.room, self.state, self._policy, self._memory = steps, state, policy, feed.memory
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._host = {key: torch.from_numpy(array) for key, array in feed.arrays.items()}
        seen, others = self._fetch()
        rows = seen | others | {ACTIONS: self._host[ACTIONS][None]}
        self._stored = {
            key: row.new_zeros(steps + 1, *row.shape[1:], device=device)
            for key, row in rows.items()
        }
        self._log_probs, self._values = (torch.zeros(shape, device=device) for _ in range(2))
        self._states = state.new_zeros(steps + 2, *state.shape)
        self._noise = policy.head.noise(shape, torch.Generator()).to(device)
        self._time = torch.zeros(1, dtype=torch.int64, device=device)

        extent = self._memory.ctypes.data, self._memory.nbytes
        if self._stream and int(torch.cuda.cudart().cudaHostRegister(*extent, 0)):
            raise MarioError("CUDA can't pin the observations' memory. Use --device cpu.")
        self._act = recorded(self._step, device, self._stream) if policy.recordable else self._step

    def begin(self, noise: Tensor) -> None:
        """Begin a rollout, whose actions are drawn with this noise [time, env, ...]."""
        self._time.zero_()
        self._noise[: len(noise)], self._states[0] = noise, self.state
        if self._stream:
            self._stream.wait_stream(torch.cuda.current_stream())

    def start(self) -> None:
        """Start to act on the observations that the feed has left."""
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            self._act()

    def wait(self) -> None:
        """Wait until the feed has its actions."""
        if self._stream:
            self._stream.synchronize()

    def finish(self, outcomes: Outcomes) -> Rollout:
        """The rollout, in tensors that the next one overwrites.

        Where a limit ended an episode, the value of its last step stands in for that of its final
        observation, which the device then need not see.
        """
        *arrays, episodes = outcomes
        device = self._policy.device
        rewards, ends, truncations, lives_lost = (torch.from_numpy(a).to(device) for a in arrays)
        steps = len(rewards)
        self.state = self._states[steps].clone()
        stored, examples = {}, {}
        for key, part in self._stored.items():
            if key.startswith(EXAMPLE):  # they come with the observation that follows a step
                examples[key.removeprefix(EXAMPLE)] = part[1 : steps + 1].flatten(0, 1)
            else:
                stored[key] = part[:steps]
        return Rollout(
            firsts=stored.pop(FIRST),
            actions=stored.pop(ACTIONS),
            observations=stored,
            states=self._states[:steps],
            log_probs=self._log_probs[:steps],
            values=self._values[:steps],
            rewards=rewards,
            ends=ends,
            end_values=self._values[:steps] * truncations,
            last_values=self._values[steps],
            episodes=episodes,
            examples=examples,
            lives_lost=lives_lost,
        )

    def close(self) -> None:
        if self._stream:
            self.wait()
            torch.cuda.cudart().cudaHostUnregister(self._memory.ctypes.data)

    def _fetch(self) -> tuple[Observation, Observation]:
        """What the policy perceives, and the rest of what the feed has left, as [1, env, ...]."""
        rows = {
            key: part.to(self._policy.device, non_blocking=self._stream is not None)[None]
            for key, part in self._host.items()
            if key != ACTIONS
        }
        others = {key: rows.pop(key) for key in [*rows] if key == FIRST or key.startswith(EXAMPLE)}
        return self._policy.perceive(rows), others

    def _step(self) -> None:
        time, (seen, others) = self._time, self._fetch()
        distribution, values, state = self._policy(seen, self._states[time][0], others[FIRST])
        actions = distribution.sample(self._noise[time])
        self._host[ACTIONS].copy_(actions[0], non_blocking=self._stream is not None)

        for key, part in (seen | others | {ACTIONS: actions}).items():
            self._stored[key][time] = part
        self._log_probs[time], self._values[time] = distribution.log_prob(actions), values
        time += 1
        self._states[time] = state[None]
