"""Playing the policy to gather experience."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from mario.rl.device import acting_threads
from mario.rl.networks import Observation
from mario.rl.policy import Policy


@dataclass(frozen=True)
class FinishedEpisode:
    reward: float
    steps: int
    info: dict[str, Any]  # the environment's last word on it


@dataclass(frozen=True)
class Rollout:
    """Tensors are [time, env, ...] unless marked."""

    observations: Observation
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


def info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """One environment's share of a vector environment's info."""
    return {key: info[key][index] for key in info if f"_{key}" in info and info[f"_{key}"][index]}


class Collector:
    """Steps an environment with same-step autoreset. Episodes run on from rollout to rollout."""

    def __init__(self, env: VectorEnv, seed: int, generator: torch.Generator) -> None:
        self._env, self._generator = env, generator
        self._observation, _ = env.reset(seed=seed)
        self._episode_rewards = np.zeros(env.num_envs)
        self._episode_steps = np.zeros(env.num_envs, np.int64)

    def collect(self, policy: Policy, steps: int) -> Rollout:
        with torch.no_grad(), acting_threads(policy, self._env.num_envs):
            return self._collect(policy, steps)

    def _collect(self, policy: Policy, steps: int) -> Rollout:
        shape, device = (steps, self._env.num_envs), policy.device
        noise = policy.head.noise(shape, self._generator)
        observations = {
            key: tensor.new_empty(steps, *tensor.shape)
            for key, tensor in policy.as_tensors(self._observation).items()
        }
        rewards, ends = np.zeros(shape, np.float32), np.zeros(shape, bool)
        end_values = torch.zeros(shape, device=device)
        decisions, episodes = [], []

        for t in range(steps):
            observation = policy.as_tensors(self._observation)
            for key, tensor in observation.items():
                observations[key][t] = tensor
            distribution, values = policy(observation)
            actions = distribution.sample(noise[t])
            decisions.append((actions, distribution.log_prob(actions), values))

            self._observation, rewards[t], terminated, truncated, info = self._env.step(
                actions.cpu().numpy()
            )
            ends[t] = terminated | truncated
            self._episode_rewards += rewards[t]
            self._episode_steps += 1
            for index in ends[t].nonzero()[0]:
                episodes.append(self._finish(index, info))
                if not terminated[index]:
                    final = {k: np.asarray(v)[None] for k, v in info["final_obs"][index].items()}
                    end_values[t, index] = policy(policy.as_tensors(final))[1][0]

        actions, log_probs, values = (torch.stack(part) for part in zip(*decisions, strict=True))
        return Rollout(
            observations=observations,
            actions=actions,
            log_probs=log_probs,
            values=values,
            rewards=torch.as_tensor(rewards, device=device),
            ends=torch.as_tensor(ends, device=device),
            end_values=end_values,
            last_values=policy(policy.as_tensors(self._observation))[1],
            episodes=episodes,
        )

    def _finish(self, index: int, info: dict[str, Any]) -> FinishedEpisode:
        episode = FinishedEpisode(
            float(self._episode_rewards[index]),
            int(self._episode_steps[index]),
            info_of(info.get("final_info", {}), index),
        )
        self._episode_rewards[index] = self._episode_steps[index] = 0
        return episode
