"""Playing the policy to gather experience."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from mario.algorithms.group import Curriculum
from mario.algorithms.interface import EnvMaker, FinishedEpisode
from mario.models.encoders import Observation
from mario.models.policy import Policy, step_tensors
from mario.models.threads import threads_for

# The values [batch] of observations, as arrays [batch, ...], given the policy's states.
Valuer = Callable[[dict[str, Any], Tensor], Tensor]
# Where a limit ended an episode: the step, the environment, the final observation and the state.
Truncation = tuple[int, int, dict[str, Any], Tensor]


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


def info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """One environment's share of a vector environment's info, in which a dict holds batches too."""
    return {
        key: info_of(part, index) if isinstance(part, dict) else part[index]
        for key, part in info.items()
        if (present := info.get(f"_{key}")) is not None and present[index]
    }


class Collector(Protocol):
    """Plays a policy for PPO. If it is also a `Curriculum`, workers pool its failures."""

    num_envs: int

    def collect(self, steps: int, greedy: float = 0) -> Rollout:
        """So many steps of each environment. The first `greedy` share take the likeliest action."""

    def close(self) -> None: ...


# Given the policy, the number of environments, their seed, and the generator that draws actions.
# It must pickle if workers are to share gradients, since each makes a collector of its own.
CollectorMaker = Callable[[Policy, int, int, torch.Generator], Collector]


class EnvCollector:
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
        self.num_envs = env.num_envs
        self._valuer = valuer or (lambda observation, state: policy.peek(observation, state)[1][0])
        self._observation, _ = env.reset(seed=seed)
        self._state = policy.initial_state(env.num_envs)
        self._first = np.ones(env.num_envs, bool)
        self._episode_rewards = np.zeros(env.num_envs)
        self._episode_steps = np.zeros(env.num_envs, np.int64)

    def collect(self, steps: int, greedy: float = 0) -> Rollout:
        with torch.no_grad(), threads_for(self._policy, self.env.num_envs):
            return self._collect(steps, int(greedy * self.env.num_envs))

    def share_failures(self, total: Callable[[np.ndarray], np.ndarray], workers: int) -> None:
        if isinstance(self.env, Curriculum):
            self.env.share_failures(total, workers)

    def close(self) -> None:
        self.env.close()

    def _collect(self, steps: int, greedy: int) -> Rollout:
        policy, shape, device = self._policy, (steps, self.env.num_envs), self._policy.device
        drawn = policy.head.noise(shape, self._generator)
        drawn[:, :greedy] = 0
        noise = drawn.to(device).split(1)
        observations = {
            key: part.new_empty(steps, *part.shape[1:])
            for key, part in step_tensors(self._observation, self._first, device)[0].items()
        }
        rewards, ends = np.zeros(shape, np.float32), np.zeros(shape, bool)
        history, episodes, truncations = [], [], []

        with torch.inference_mode():
            for t in range(steps):
                observation, first = step_tensors(self._observation, self._first, device)
                for key, part in observation.items():
                    observations[key][t] = part
                state = self._state
                features, critic_features, self._state = policy.features(observation, state, first)
                actions = policy.head(features).sample(noise[t])
                history.append((state[None], first, features, critic_features, actions))

                self._observation, rewards[t], terminated, truncated, info = self.env.step(
                    actions.cpu().numpy()[0]
                )
                self._first = ends[t] = terminated | truncated
                self._episode_rewards += rewards[t]
                self._episode_steps += 1
                for i in ends[t].nonzero()[0].tolist():
                    episodes.append(self._finish(i, info))
                    if not terminated[i]:
                        truncations.append((t, i, info["final_obs"][i], self._state[i]))

        # What acting did not need is cheaper now, for all steps at once.
        states, firsts, features, critic_features, actions = map(
            torch.cat, zip(*history, strict=True)
        )
        return Rollout(
            observations=observations,
            states=states,
            firsts=firsts,
            actions=actions,
            log_probs=policy.head(features).log_prob(actions),
            values=policy.value(critic_features),
            rewards=torch.as_tensor(rewards, device=device),
            ends=torch.as_tensor(ends, device=device),
            end_values=self._end_values(truncations, shape),
            last_values=self._valuer(self._observation, self._state),
            episodes=episodes,
        )

    def _end_values(self, truncations: list[Truncation], shape: tuple[int, int]) -> Tensor:
        values = torch.zeros(shape, device=self._policy.device)
        if truncations:
            times, envs, finals, states = zip(*truncations, strict=True)
            batch = {key: np.array([final[key] for final in finals]) for key in finals[0]}
            values[times, envs] = self._valuer(batch, torch.stack(states))
        return values

    def _finish(self, index: int, info: dict[str, Any]) -> FinishedEpisode:
        episode = FinishedEpisode(
            float(self._episode_rewards[index]),
            int(self._episode_steps[index]),
            info_of(info.get("final_info", {}), index),
        )
        self._episode_rewards[index] = self._episode_steps[index] = 0
        return episode


def playing_in(make_env: EnvMaker) -> CollectorMaker:
    """The usual collector: one that steps a batch of these environments in its own process."""
    return partial(_env_collector, make_env)


def _env_collector(
    make_env: EnvMaker, policy: Policy, num_envs: int, seed: int, generator: torch.Generator
) -> EnvCollector:
    return EnvCollector(make_env(num_envs), policy, seed, generator)
