"""Playing the policy to gather experience."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from mario.rl.device import threads_for
from mario.rl.networks import Observation
from mario.rl.policy import Policy

# The values [batch] of observations, as arrays [batch, ...], given the policy's states.
Valuer = Callable[[dict[str, Any], Tensor], Tensor]


@dataclass(frozen=True)
class FinishedEpisode:
    reward: float
    steps: int
    info: dict[str, Any]  # the environment's last word on it


@dataclass(frozen=True)
class Rollout:
    """Tensors are [time, env, ...] unless marked."""

    observations: Observation
    states: Tensor  # the policy's, before each step
    firsts: Tensor  # the step began an episode
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    ends: Tensor  # the episode ended on this step
    end_values: Tensor  # the final observation's value where a limit cut the episode, else 0
    last_values: Tensor  # [env]: of the observations that follow the rollout
    episodes: list[FinishedEpisode]

    @property
    def steps(self) -> int:
        return self.rewards.numel()


@dataclass(frozen=True)
class Update:
    """What any learner reports of one turn."""

    steps: int
    episodes: list[FinishedEpisode]
    statistics: dict[str, float]


def info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """One environment's share of a vector environment's info."""
    return {key: info[key][index] for key in info if f"_{key}" in info and info[f"_{key}"][index]}


class Collector:
    """Steps an environment with same-step autoreset. Episodes run on from rollout to rollout."""

    def __init__(
        self,
        env: VectorEnv,
        policy: Policy,
        seed: int,
        generator: torch.Generator,
        valuer: Valuer | None = None,
    ) -> None:
        """`valuer` gives the values to bootstrap from. By default the policy's critic does."""
        self.env, self._policy, self._generator = env, policy, generator
        self._valuer = valuer or self._critic_values
        self._observation, _ = env.reset(seed=seed)
        self._state = policy.initial_state(env.num_envs)
        self._first = np.ones(env.num_envs, bool)
        self._episode_rewards = np.zeros(env.num_envs)
        self._episode_steps = np.zeros(env.num_envs, np.int64)

    def collect(self, steps: int) -> Rollout:
        with torch.no_grad(), threads_for(self._policy, self.env.num_envs):
            return self._collect(steps)

    def _collect(self, steps: int) -> Rollout:
        policy, shape, device = self._policy, (steps, self.env.num_envs), self._policy.device
        noise = policy.head.noise(shape, self._generator).to(device).split(1)
        observations = {
            key: np.empty((steps, *part.shape), part.dtype)
            for key, part in self._observation.items()
        }
        rewards, (firsts, ends) = np.zeros(shape, np.float32), np.zeros((2, *shape), bool)
        end_values = torch.zeros(shape, device=device)
        states, decisions, episodes = [], [], []

        for t in range(steps):
            for key, part in self._observation.items():
                observations[key][t] = part
            firsts[t] = self._first
            states.append(self._state)
            distribution, values, self._state = policy.step(
                self._observation, self._state, firsts[t]
            )
            actions = distribution.sample(noise[t])
            decisions.append((actions, distribution.log_prob(actions), values))

            self._observation, rewards[t], terminated, truncated, info = self.env.step(
                actions.cpu().numpy()[0]
            )
            self._first = ends[t] = terminated | truncated
            self._episode_rewards += rewards[t]
            self._episode_steps += 1
            for i in ends[t].nonzero()[0].tolist():
                episodes.append(self._finish(i, info))
                if not terminated[i]:
                    final = {key: np.array([part]) for key, part in info["final_obs"][i].items()}
                    end_values[t, i] = self._valuer(final, self._state[i : i + 1])[0]

        actions, log_probs, values = (torch.cat(part) for part in zip(*decisions, strict=True))
        as_tensor = partial(torch.as_tensor, device=device)
        return Rollout(
            observations={key: as_tensor(part) for key, part in observations.items()},
            states=torch.stack(states),
            firsts=as_tensor(firsts),
            actions=actions,
            log_probs=log_probs,
            values=values,
            rewards=as_tensor(rewards),
            ends=as_tensor(ends),
            end_values=end_values,
            last_values=self._valuer(self._observation, self._state),
            episodes=episodes,
        )

    def _critic_values(self, observation: dict[str, Any], state: Tensor) -> Tensor:
        return self._policy.step(observation, state, np.zeros(len(state), bool))[1][0]

    def _finish(self, index: int, info: dict[str, Any]) -> FinishedEpisode:
        episode = FinishedEpisode(
            float(self._episode_rewards[index]),
            int(self._episode_steps[index]),
            info_of(info.get("final_info", {}), index),
        )
        self._episode_rewards[index] = self._episode_steps[index] = 0
        return episode
