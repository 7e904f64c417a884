"""n-step Q-learning and Sarsa (Mnih et al., 2016): what one worker does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from mario.algorithms.dqn import duelling
from mario.algorithms.gae import gae
from mario.algorithms.interface import Update
from mario.algorithms.rollout import EnvCollector, Rollout
from mario.algorithms.settings import NStepSettings
from mario.models.heads import EpsilonGreedyHead, chosen
from mario.models.policy import Policy


def action_values(policy: Policy, output: tuple[Any, Tensor, Tensor]) -> Tensor:
    """[time, env, actions], from the policy's output, read as a duelling network's.

    The critic gives the state's value, and the head each action's advantage (Wang et al., 2016).
    """
    distribution, values, _ = output
    return duelling(values, policy.value_scale * distribution.logits)


def _rollout_values(policy: Policy, rollout: Rollout, steps: int | None = None) -> Tensor:
    observations = {key: part[:steps] for key, part in rollout.observations.items()}
    return action_values(policy, policy(observations, rollout.states[0], rollout.firsts[:steps]))


def n_step_targets(
    rollout: Rollout,
    next_values: Tensor,
    next_actions: Tensor,
    sarsa: bool,
    settings: NStepSettings,
) -> Tensor:
    """Returns to the rollout's end, plus the value of the best next action, or of the one taken.

    `next_values` [env, actions] and `next_actions` [env] are from the step after the rollout.
    """
    last_values = chosen(next_values, next_actions) if sarsa else next_values.amax(-1)
    return gae(replace(rollout, last_values=last_values), settings.gamma, 1, settings.reward_clip)[
        1
    ]


def epsilon(settings: NStepSettings, worker: int, step: int) -> float:
    final = settings.final_epsilons[worker % len(settings.final_epsilons)]
    return 1 - (1 - final) * min(step / settings.epsilon_steps, 1)


@dataclass(frozen=True)
class Shared:
    """What all workers have in common. The tensors are in shared memory, and nothing locks them."""

    policy: Policy
    target: Policy
    optimizer: torch.optim.Optimizer
    settings: NStepSettings
    sarsa: bool
    workers: int


class Worker:
    def __init__(self, shared: Shared, number: int, env: VectorEnv, seed: int) -> None:
        self._shared, self._number = shared, number
        generator = torch.Generator().manual_seed(seed)
        self._collector = EnvCollector(
            env, shared.policy, seed, generator, self._best_target_values
        )
        self._waiting: Rollout | None = None  # learned from once the action after it is known

    def work(self, step: int, quota: int) -> Update:
        """Play and learn for `quota` steps, while the others do the same. `step` is the run's."""
        shared, envs = self._shared, self._collector.env.num_envs
        settings, head = shared.settings, shared.policy.head
        assert isinstance(head, EpsilonGreedyHead)
        done, episodes, losses = 0, [], []
        while done < quota:
            before = step + done * shared.workers
            head.epsilon = epsilon(settings, self._number, before)
            rollout = self._collector.collect(min(settings.n, -(-(quota - done) // envs)))
            if self._waiting is not None:
                losses.append(self._learn(self._waiting, rollout))
            self._waiting = rollout
            done += rollout.steps
            episodes += [each.plain() for each in rollout.episodes]
            after = step + done * shared.workers
            if (
                self._number == 0
                and after // settings.target_every > before // settings.target_every
            ):
                shared.target.load_state_dict(shared.policy.state_dict())
        statistics = {"value_loss": float(np.mean(losses or [0])), "epsilon": head.epsilon}
        return Update(done, episodes, statistics)

    def _learn(self, rollout: Rollout, following: Rollout) -> float:
        shared = self._shared
        with torch.no_grad():
            next_values = _rollout_values(shared.target, following, steps=1)[0]
            targets = n_step_targets(
                rollout, next_values, following.actions[0], shared.sarsa, shared.settings
            )
        values = chosen(_rollout_values(shared.policy, rollout), rollout.actions)
        loss = ((values - targets) / shared.policy.value_scale).square().mean()
        shared.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(
            shared.policy.parameters(), shared.settings.max_gradient_norm
        )
        shared.optimizer.step()
        if self._number == 0:
            shared.policy.track_observations(rollout.observations)
            shared.policy.track_returns(targets)
        return loss.item()

    def _best_target_values(self, observation: dict[str, Any], state: Tensor) -> Tensor:
        target = self._shared.target
        return action_values(target, target.peek(observation, state))[0].amax(-1)
