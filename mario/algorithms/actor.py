"""The policy's side of a rollout, for one feed: fetch, act, store, and send the actions back."""

import torch
from torch import Tensor

from mario.algorithms.feeds import ACTIONS, FIRST, Feed, RemoteFeed
from mario.algorithms.games import Outcomes
from mario.algorithms.rollout import Rollout
from mario.models.policy import Policy


class Actor:
    """It acts once more than its feed steps, for the values of the observations that follow."""

    def __init__(self, policy: Policy, feed: Feed | RemoteFeed, steps: int, state: Tensor) -> None:
        """It has room for rollouts of so many `steps`. `state` is the policy's, for the next."""
        device, shape = policy.device, (steps + 1, len(state))
        self.room, self.state, self._policy = steps, state, policy
        self._host = {key: torch.from_numpy(array) for key, array in feed.arrays.items()}
        self._stored = {
            key: torch.zeros(steps + 1, *row.shape, dtype=row.dtype, device=device)
            for key, row in self._host.items()
        }
        self._seen = [key for key in self._host if key not in (FIRST, ACTIONS)]
        self._log_probs, self._values = (torch.zeros(shape, device=device) for _ in range(2))
        self._states = state.new_zeros(steps + 2, *state.shape)

    def begin(self, noise: Tensor) -> None:
        """Begin a rollout, whose actions are drawn with this noise [time, env, ...]."""
        self._time, self._noise = 0, torch.cat([noise, noise[-1:]])
        self._states[0] = self.state

    def act(self) -> None:
        """Act on the observations that the feed has left, and leave it the actions."""
        time, device = self._time, self._policy.device
        step = {key: self._host[key].to(device)[None] for key in (*self._seen, FIRST)}
        observation = {key: step[key] for key in self._seen}
        distribution, values, state = self._policy(observation, self._states[time], step[FIRST])
        step[ACTIONS] = actions = distribution.sample(self._noise[time])
        self._host[ACTIONS].copy_(actions[0])

        for key, part in step.items():
            self._stored[key][time] = part[0]
        self._log_probs[time], self._values[time] = distribution.log_prob(actions)[0], values[0]
        self._states[time + 1], self._time = state, time + 1

    def finish(self, outcomes: Outcomes) -> Rollout:
        """The rollout, in tensors that the next one overwrites.

        Where a limit ended an episode, the value of its last step stands in for that of its final
        observation, which the device then need not see.
        """
        *arrays, episodes, examples = outcomes
        device = self._policy.device
        rewards, ends, truncations, lives_lost = (torch.from_numpy(a).to(device) for a in arrays)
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
            examples={key: torch.from_numpy(part).to(device) for key, part in examples.items()},
            lives_lost=lives_lost,
        )
