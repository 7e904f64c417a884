"""Deep Q-learning (Mnih et al., 2015), with four of the improvements that Rainbow combines.

They are double Q-learning (van Hasselt et al., 2016), a duelling network (Wang et al., 2016),
n-step returns, and prioritised replay (Schaul et al., 2016), which is in replay.py.
"""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.nn import functional

from mario.algorithms.adam import gradients_of
from mario.algorithms.games import Games
from mario.algorithms.group import ALONE
from mario.algorithms.interface import FinishedEpisode, Update
from mario.algorithms.own_loss import OwnLoss
from mario.algorithms.ppo import OPTIMIZERS
from mario.algorithms.replay import Arrays, Replay, Step, Transitions
from mario.algorithms.settings import DQNSettings
from mario.algorithms.steps import Steps
from mario.models.device import to_device, to_floats
from mario.models.heads import Categorical, chosen
from mario.models.policy import Policy
from mario.models.threads import threads_for

SMALLEST_ERROR = 1e-3  # is added to each, so that a step that was once predicted is still drawn


def duelling(values: Tensor, advantages: Tensor) -> Tensor:
    """Q [..., actions], from the states' values [...] and each action's advantage [..., actions].

    What all actions share is then learned from every step, whichever action it took.
    """
    return values.unsqueeze(-1) + advantages - advantages.mean(-1, keepdim=True)


def action_values(network: Policy, observations: Arrays) -> Tensor:
    """Q [batch, actions]. The network's critic is its value stream, and its head the advantages."""
    batch = len(next(iter(observations.values())))
    head, values, _ = network.peek(observations, network.initial_state(batch))
    assert isinstance(head, Categorical)
    return duelling(values[0], network.value_scale * head.logits[0])


def double_q_targets(
    returns: Tensor, discounts: Tensor, next_online: Tensor, next_target: Tensor
) -> Tensor:
    """The n-step targets [batch], given both networks' Q [batch, actions] after those steps.

    The online network chooses the next action, and the target network values it. If one network did
    both, the maximum would pick out its errors, and values would creep upward.
    """
    return returns + discounts * chosen(next_target, next_online.argmax(-1))


def importance_weights(priorities: np.ndarray, exponent: float) -> np.ndarray:
    """Steps that are drawn more often count for less. The largest weight in a minibatch is 1."""
    return (priorities.min(-1, keepdims=True) / priorities) ** exponent


def epsilon(settings: DQNSettings, step: int) -> float:
    """The chance of a random action, after so many steps of exploring."""
    return 1 - (1 - settings.final_epsilon) * min(step / settings.epsilon_steps, 1)


class Fit(NamedTuple):
    """How well the network predicted a minibatch."""

    loss: Tensor
    errors: Tensor  # [batch]: the TD errors, each a Q less its target
    q: Tensor  # [batch, actions]
    targets: Tensor  # [batch]

    def diagnostics(self) -> dict[str, Tensor]:
        worst, best = self.q.aminmax(dim=-1)
        return {
            "value_loss": self.loss.mean(),
            "td_error": self.errors.abs().mean(),
            "mean_q": best.mean(),
            "q_spread": (best - worst).mean(),
        }


class Played(NamedTuple):
    """What `collect` hands to `update`. A signal can cut `collect` short, so it stores nothing."""

    first_observation: Arrays
    steps: list[Step]
    episodes: list[FinishedEpisode]
    epsilon: float


class DQN:
    def __init__(
        self,
        policy: Policy,
        settings: DQNSettings,
        env: VectorEnv,
        replay: Replay,
        seed: int,
        explored: int = 0,
    ) -> None:
        """`explored` is the number of steps for which epsilon has already fallen."""
        self.policy, self.settings, self.replay = policy, settings, replay
        self.target = copy.deepcopy(policy).requires_grad_(False)
        self.optimizer = OPTIMIZERS[settings.optimizer](
            policy.actor_parameters() + policy.critic_parameters()
        )
        self._games, self._random = Games(env, seed), np.random.default_rng(seed)
        self._explored, self._begun = explored, False
        self.own_loss: OwnLoss | None = None

    def collect(self, most_steps: int) -> Played:
        """Play a few steps of every environment, epsilon-greedily."""
        games, envs = self._games, self._games.env.num_envs
        chance, first_observation = epsilon(self.settings, self._explored), games.observation
        played = []
        with torch.inference_mode(), threads_for(self.policy, envs):
            for _ in range(min(math.ceil(most_steps / envs), self.settings.rollout_steps)):
                best = action_values(self.policy, games.observation).argmax(-1).cpu().numpy()
                at_random = self._random.integers(self.policy.actions, size=envs)
                actions = np.where(self._random.random(envs) < chance, at_random, best)
                played.append((actions, games.step(actions), games.observation))
        rewards, ends, _, _, episodes = games.outcomes()
        if (clip := self.settings.reward_clip) is not None:
            rewards = rewards.clip(-clip, clip)
        if self.own_loss is not None:
            seen = [first_observation, *(observation for _, _, observation in played)]
            taken = np.array([actions for actions, _, _ in played])
            bonus = self.own_loss.reward(Steps.along(seen, taken, ends, self.policy))
            rewards = rewards + bonus.cpu().numpy().reshape(rewards.shape)
        steps = [
            Step(actions, rewards[t], ends[t], finals, observation)
            for t, (actions, finals, observation) in enumerate(played)
        ]
        return Played(first_observation, steps, episodes, chance)

    def update(self, batch: Played, step: int) -> Update:
        """Store what was played, and learn from steps that are drawn from the whole replay."""
        settings, envs = self.settings, self._games.env.num_envs
        if not self._begun:
            self.replay.begin(batch.first_observation, np.arange(envs))
            self._begun = True
        self.replay.add(batch.steps)
        steps, stored = envs * len(batch.steps), len(self.replay)
        self._explored += steps

        statistics = {"epsilon": batch.epsilon, "replay_steps": stored}
        if stored >= settings.warm_up_steps or self.replay.is_full:
            minibatches = math.ceil(steps * settings.replay_ratio / settings.minibatch)
            with threads_for(self.policy, settings.minibatch):
                statistics |= self._learn(minibatches)
        statistics |= self.own_loss.statistics() if self.own_loss else {}
        if (step + steps) // settings.target_every > step // settings.target_every:
            self.target.load_state_dict(self.policy.state_dict())
        return Update(steps, batch.episodes, statistics, algorithm="dqn")

    def _learn(self, minibatches: int) -> dict[str, float]:
        """Take a gradient step on each minibatch, and make its errors its new priorities."""
        settings, replay, optimizer = self.settings, self.replay, self.optimizer
        drawn = replay.draw(minibatches * settings.minibatch, self._random).reshape(minibatches, -1)
        all_weights = importance_weights(replay.priorities(drawn), settings.importance_exponent)
        fits, norms, rates = [], [], [settings.learning_rate]
        for places, weights in zip(drawn, all_weights, strict=True):
            transitions = replay.transitions(places, settings.n, settings.gamma)
            fits.append(fit := self.loss(transitions, weights))
            loss = fit.loss + self._own_term(transitions) if self.own_loss else fit.loss
            gradients = gradients_of(loss, optimizer.parameters)
            norms.append(optimizer.apply(gradients, rates, settings.max_gradient_norm))
            if self.own_loss is not None:
                self.own_loss.learn(ALONE)

        fit = Fit(*(torch.stack(parts).detach() for parts in zip(*fits, strict=True)))
        priorities = (fit.errors.abs() + SMALLEST_ERROR) ** settings.priority_exponent
        replay.prioritise(drawn, priorities.cpu().numpy())
        self._track(transitions.observations, fit.targets)
        return to_floats(fit.diagnostics() | {"gradient_norm": torch.stack(norms).mean()})

    def loss(self, batch: Transitions, weights: np.ndarray) -> Fit:
        """The weighted Huber loss between the Q of each action that was taken and its target."""
        arrays = [batch.actions, batch.returns, batch.discounts, weights]
        actions, returns, discounts, importance = to_device(arrays, self.policy.device)
        with torch.no_grad():
            next_online = action_values(self.policy, batch.next_observations)
            next_target = action_values(self.target, batch.next_observations)
            targets = double_q_targets(returns, discounts, next_online, next_target)

        q = action_values(self.policy, batch.observations)
        errors = (chosen(q, actions) - targets) / self.policy.value_scale
        huber = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none")
        return Fit((importance * huber).mean(), errors, q, targets)

    def state_dict(self) -> dict[str, Any]:
        """The replay is not here: it has a file of its own."""
        return self.optimizer.state_dict() | {"target": self.target.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict)
        self.target.load_state_dict(state_dict["target"])

    def close(self) -> None:
        self._games.env.close()

    def _own_term(self, batch: Transitions) -> Tensor:
        assert self.own_loss is not None
        drawn = batch.observations, batch.actions, batch.next_observations, batch.discounts > 0
        return self.own_loss.loss(Steps.of_arrays(*drawn, self.policy))

    def _track(self, observations: Arrays, targets: Tensor) -> None:
        """Update the running statistics, if the network normalises its inputs and its values."""
        parts = to_device([part[None] for part in observations.values()], self.policy.device)
        self.policy.track_observations(dict(zip(observations, parts, strict=True)))
        self.policy.track_returns(targets)
