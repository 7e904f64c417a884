"""The policy's side of a rollout, for one feed: fetch, act, store, and send the actions back."""

from contextlib import nullcontext

import torch
from torch import Tensor

from mario.algorithms.feeds import ACTIONS, FIRST, Feed, RemoteFeed
from mario.algorithms.games import Outcomes
from mario.algorithms.rollout import Rollout
from mario.base.errors import MarioError
from mario.models.graphs import can_record, recorded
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
        self._host = {key: torch.from_numpy(array) for key, array in feed.arrays.items()}
        self._stored = {
            key: torch.zeros(steps + 1, *row.shape, dtype=row.dtype, device=device)
            for key, row in self._host.items()
        }
        self._seen = [key for key in self._host if key not in (FIRST, ACTIONS)]
        self._log_probs, self._values = (torch.zeros(shape, device=device) for _ in range(2))
        self._states = state.new_zeros(steps + 2, *state.shape)
        self._noise = policy.head.noise(shape, torch.Generator()).to(device)
        self._time = torch.zeros(1, dtype=torch.int64, device=device)

        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        extent = self._memory.ctypes.data, self._memory.nbytes
        if self._stream and int(torch.cuda.cudart().cudaHostRegister(*extent, 0)):
            raise MarioError("CUDA can't pin the observations' memory. Use --device cpu.")
        self._act = recorded(self._step, self._stream) if can_record(policy) else self._step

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
        rewards, ends, truncations = (torch.from_numpy(a).to(self._time.device) for a in arrays)
        steps = len(rewards)
        self.state = self._states[steps].clone()
        return Rollout(
            observations={key: self._stored[key][:steps] for key in self._seen},
            states=self._states[:steps],
            firsts=self._stored[FIRST][:steps],
            actions=self._stored[ACTIONS][:steps],
            log_probs=self._log_probs[:steps],
            values=self._values[:steps],
            rewards=rewards,
            ends=ends,
            end_values=self._values[:steps] * truncations,
            last_values=self._values[steps],
            episodes=episodes,
        )

    def close(self) -> None:
        if self._stream:
            self.wait()
            torch.cuda.cudart().cudaHostUnregister(self._memory.ctypes.data)

    def _step(self) -> None:
        time, pinned = self._time, self._stream is not None
        step = {
            key: self._host[key].to(time.device, non_blocking=pinned)[None]
            for key in (*self._seen, FIRST)
        }
        observation = {key: step[key] for key in self._seen}
        distribution, values, state = self._policy(observation, self._states[time][0], step[FIRST])
        step[ACTIONS] = actions = distribution.sample(self._noise[time])
        self._host[ACTIONS].copy_(actions[0], non_blocking=pinned)

        for key, part in step.items():
            self._stored[key][time] = part
        self._log_probs[time], self._values[time] = distribution.log_prob(actions), values
        time += 1
        self._states[time] = state[None]
