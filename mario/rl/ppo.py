"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from mario.rl.adam import Adam
from mario.rl.device import threads_for
from mario.rl.distillation import Distillation, teacher_loss
from mario.rl.networks import Observation
from mario.rl.policy import Policy
from mario.rl.returns import gae
from mario.rl.rollout import Rollout
from mario.rl.settings import PPOSettings
from mario.rl.shampoo import Shampoo

OPTIMIZERS: dict[str, type[Adam | Shampoo]] = {"adam": Adam, "shampoo": Shampoo}


def clipped_policy_loss(log_ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The worse of the true and the clipped surrogate. The tensors have one shape."""
    ratio = log_ratio.exp()
    return -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def normalised(advantages: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(advantages, correction=0)
    return (advantages - mean) / (deviation + 1e-8)


def explained_variance(values: Tensor, targets: Tensor) -> Tensor:
    """1 for a perfect critic, 0 for one no better than a constant."""
    return 1 - (targets - values).var(correction=0) / targets.var(correction=0).clamp(min=1e-8)


def annealing(settings: PPOSettings, step: int) -> float:
    """The share of the learning rate and of the entropy weight that is left at a step."""
    span = settings.span(step)
    return 1 - (1 - settings.anneal_to) * min((step - span.start) / len(span), 1)


@dataclass(frozen=True)
class Experience:
    """All that an update needs. Tensors are [time, batch, ...]."""

    observations: Observation
    states: Tensor
    firsts: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    targets: Tensor

    @classmethod
    def of(cls, rollout: Rollout, settings: PPOSettings) -> Self:
        estimates = gae(rollout, settings.gamma, settings.gae_lambda, settings.reward_clip)
        played = rollout.states, rollout.firsts, rollout.actions, rollout.log_probs
        return cls(rollout.observations, *played, *estimates)

    def map(self, change: Callable[..., Any], *others: Self) -> Self:
        """`change` is given each of the tensors, and after it those of the `others`."""
        mine = [list(vars(each).values()) for each in (self, *others)]
        seen, *rest = zip(*mine, strict=True)
        observations = {key: change(*(each[key] for each in seen)) for key in self.observations}
        return type(self)(observations, *(change(*tensors) for tensors in rest))


class PPO:
    def __init__(
        self,
        policy: Policy,
        settings: PPOSettings,
        generator: torch.Generator,
        distillation: Distillation | None = None,
    ) -> None:
        self._distillation, self._teacher_weight = distillation, 0.0
        self.policy, self.settings, self._generator = policy, settings, generator
        self.optimizer = OPTIMIZERS[settings.optimizer](
            policy.actor_parameters(), policy.critic_parameters()
        )

    def update(self, experience: Experience, step: int) -> dict[str, float]:
        """Learn from what was played at `step`. Returns the update's mean statistics."""
        share = annealing(self.settings, step)
        with threads_for(self.policy, self.settings.minibatch):
            if self._distillation is not None:
                self._teacher_weight = self._distillation.settings.weight_at(step)
                experience = replace(
                    experience, observations=self._distillation.label(experience.observations)
                )
            statistics = self.optimise(experience, share)
        numbers = torch.stack(list(statistics.values())).tolist()  # the one wait for the device
        rate = share * self.settings.learning_rate
        return dict(zip(statistics, numbers, strict=True)) | {"learning_rate": rate}

    def optimise(self, experience: Experience, share: float) -> dict[str, Tensor]:
        """`share` scales the learning rates and the entropy weight."""
        settings, targets = self.settings, experience.targets
        actor_rate = settings.learning_rate
        rates = share * actor_rate, share * (settings.critic_learning_rate or actor_rate)
        self.policy.track_returns(targets)

        history, log_ratios = [], []
        for batch in self._minibatches(experience):
            loss, parts, log_ratio = self._loss(batch, share * settings.entropy_weight)
            parts["gradient_norm"] = self.optimizer.descend(loss, rates, settings.max_gradient_norm)
            history += [part.detach() for part in parts.values()]
            log_ratios.append(log_ratio.detach().flatten())

        # Only now, so that the update saw the observations as the rollout did.
        self.policy.track_observations(experience.observations)
        log_ratio = torch.cat(log_ratios)
        drift = log_ratio.expm1()  # the probability ratio, less 1
        return dict(zip(parts, torch.stack(history).view(-1, len(parts)).mean(0), strict=True)) | {
            "kl": (drift - log_ratio).mean(),
            "clip_fraction": (drift.abs() > settings.clip).float().mean(),
            "explained_variance": explained_variance(targets - experience.advantages, targets),
        }

    def _loss(
        self, batch: Experience, entropy_weight: float
    ) -> tuple[Tensor, dict[str, Tensor], Tensor]:
        """The loss, its parts, and the log of each action's probability ratio."""
        settings = self.settings
        distribution, values, _ = self.policy(batch.observations, batch.states[0], batch.firsts)
        log_ratio = distribution.log_prob(batch.actions) - batch.log_probs

        policy_loss = clipped_policy_loss(log_ratio, normalised(batch.advantages), settings.clip)
        value_loss = functional.mse_loss(values, batch.targets) / self.policy.value_scale**2
        entropy = distribution.entropy().mean()
        loss = policy_loss + settings.value_weight * value_loss - entropy_weight * entropy
        parts = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        if self._distillation is not None:
            parts["teacher_loss"] = teacher_loss(distribution, batch.observations["labels"])
            loss = (loss + self._teacher_weight * parts["teacher_loss"]) / (
                1 + self._teacher_weight
            )
        return loss, parts, log_ratio

    def _minibatches(self, experience: Experience) -> Iterator[Experience]:
        """Each is of short sequences, which are single steps unless the policy has memory."""
        steps, envs = experience.targets.shape
        length = math.gcd(steps, self.settings.sequence_steps)
        # Each column lists one sequence's places in the flattened experience.
        places = torch.arange(steps * envs).view(-1, length, envs).transpose(0, 1).flatten(1)
        sequences = places.shape[1]
        count = min(sequences, max(1, round(steps * envs / self.settings.minibatch)))
        flat = experience.map(lambda tensor: tensor.flatten(0, 1))

        def pick(tensor: Tensor, where: Tensor) -> Tensor:
            return tensor.index_select(0, where).view(
                length, len(where) // length, *tensor.shape[1:]
            )

        # Every epoch's order goes to the device at once: a transfer waits for all work before it.
        epochs = range(self.settings.epochs)
        orders = torch.stack([torch.randperm(sequences, generator=self._generator) for _ in epochs])
        for shuffled in places[:, orders].to(experience.targets.device).unbind(1):
            for where in shuffled.tensor_split(count, 1):
                yield flat.map(partial(pick, where=where.flatten()))
