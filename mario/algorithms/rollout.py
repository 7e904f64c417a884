"""Playing the policy to gather experience."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from mario.algorithms.games import Games
from mario.algorithms.interface import FinishedEpisode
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
    examples: Observation = field(default_factory=dict)  # [count, ...], for an eye to learn from
    lives_lost: Tensor | None = None  # the step cost a life, in a game of several

    @property
    def steps(self) -> int:
        return self.rewards.numel()


def side_by_side(rollouts: list[Rollout]) -> Rollout:
    """One rollout of all their environments."""
    every = {name: [vars(each)[name] for each in rollouts] for name in vars(rollouts[0])}
    seen, last_values, episodes = map(every.pop, ("observations", "last_values", "episodes"))
    examples = every.pop("examples")
    return Rollout(
        observations={key: torch.cat([each[key] for each in seen], 1) for key in seen[0]},
        last_values=torch.cat(last_values),
        episodes=[episode for some in episodes for episode in some],
        examples={key: torch.cat([each[key] for each in examples]) for key in examples[0]},
        **{name: torch.cat(tensors, 1) for name, tensors in every.items()},
    )


class Collector(Protocol):
    """Plays a policy for PPO. If its `env` is a `Curriculum`, workers pool their failures."""

    num_envs: int

    def collect(self, steps: int, greedy: float = 0) -> Rollout:
        """So many steps of each environment. The first `greedy` share take the likeliest action."""

    def close(self) -> None: ...


# Given the policy, the number of environments, their seed, and the generator that draws actions.
# It must pickle if workers are to share gradients, since each makes a collector of its own.
CollectorMaker = Callable[[Policy, int, int, torch.Generator], Collector]


class EnvCollector:
    """Steps a batch of environments in this process, by turns with the policy."""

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
        self._games, self._state = Games(env, seed), policy.initial_state(env.num_envs)

    def collect(self, steps: int, greedy: float = 0) -> Rollout:
        with torch.no_grad(), threads_for(self._policy, self.env.num_envs):
            return self._collect(steps, int(greedy * self.env.num_envs))

    def close(self) -> None:
        self.env.close()

    def _collect(self, steps: int, greedy: int) -> Rollout:
        policy, shape, device = self._policy, (steps, self.env.num_envs), self._policy.device
        drawn = policy.head.noise(shape, self._generator)
        drawn[:, :greedy] = 0
        noise = drawn.to(device).split(1)
        games, history, truncations = self._games, [], list[Truncation]()
        examples = []
        observations = {
            key: part.new_empty(*shape, *part.shape[2:])
            for key, part in policy.perceive(self._one_observation()).items()
        }

        with torch.inference_mode():
            for t in range(steps):
                observation, first = step_tensors(games.observation, games.first, device)
                observation = policy.perceive(observation)
                for key, part in observation.items():
                    observations[key][t] = part
                state = self._state
                features, critic_features, self._state = policy.features(observation, state, first)
                actions = policy.head(features).sample(noise[t])
                history.append((state[None], first, features, critic_features, actions))
                finals = games.step(actions.cpu().numpy()[0])
                truncations += [(t, i, final, self._state[i]) for i, final in finals.items()]
                examples.append(games.examples)

        # What acting did not need is cheaper now, for all steps at once.
        states, firsts, features, critic_features, actions = map(
            torch.cat, zip(*history, strict=True)
        )
        rewards, ends, _, lives_lost, episodes = games.outcomes()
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
            last_values=self._valuer(games.observation, self._state),
            episodes=episodes,
            examples={
                key: torch.as_tensor(
                    np.concatenate([each[key] for each in examples]), device=device
                )
                for key in games.examples
            },
            lives_lost=torch.as_tensor(lives_lost, device=device),
        )

    def _one_observation(self) -> Observation:
        one = {key: part[:1] for key, part in self._games.observation.items()}
        return step_tensors(one, self._games.first[:1], self._policy.device)[0]

    def _end_values(self, truncations: list[Truncation], shape: tuple[int, int]) -> Tensor:
        values = torch.zeros(shape, device=self._policy.device)
        if truncations:
            times, envs, finals, states = zip(*truncations, strict=True)
            batch = {key: np.array([final[key] for final in finals]) for key in finals[0]}
            values[times, envs] = self._valuer(batch, torch.stack(states))
        return values
