"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from mario.rl.device import threads_for
from mario.rl.networks import Observation
from mario.rl.policy import Policy
from mario.rl.returns import gae
from mario.rl.rollout import Rollout
from mario.rl.settings import PPOSettings


def clipped_policy_loss(log_ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The worse of the true and the clipped surrogate. The tensors have one shape."""
    ratio = log_ratio.exp()
    return -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def normalised(advantages: Tensor) -> Tensor:
    return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)


def explained_variance(values: Tensor, targets: Tensor) -> Tensor:
    """1 for a perfect critic, 0 for one no better than a constant."""
    return 1 - (targets - values).var(correction=0) / targets.var(correction=0).clamp(min=1e-8)


def annealing(settings: PPOSettings, step: int) -> float:
    """The share of the learning rate and of the entropy weight that is left at a step."""
    return 1 - (1 - settings.anneal_to) * min(step / settings.anneal_steps, 1)


@dataclass(frozen=True)
class Minibatch:
    """Short sequences. Tensors are [time, batch, ...]; `state` is from before the first step."""

    observations: Observation
    state: Tensor
    firsts: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    targets: Tensor


class PPO:
    def __init__(self, policy: Policy, settings: PPOSettings, generator: torch.Generator) -> None:
        self.policy, self.settings, self._generator = policy, settings, generator
        self._parameters = list(policy.parameters())
        groups = [{"params": policy.actor_parameters()}, {"params": policy.critic_parameters()}]
        fused = policy.device.type in ("cpu", "cuda")
        self.optimizer = torch.optim.Adam(groups, eps=1e-5, fused=fused)

    def update(self, rollout: Rollout, step: int) -> dict[str, float]:
        """Learn from a rollout that began at `step`. Returns the update's mean statistics."""
        settings, share = self.settings, annealing(self.settings, step)
        actor, critic = self.optimizer.param_groups
        actor["lr"] = share * settings.learning_rate
        critic["lr"] = share * (settings.critic_learning_rate or settings.learning_rate)
        with threads_for(self.policy, settings.minibatch):
            statistics = self.optimise(rollout, share * settings.entropy_weight)
        numbers = torch.stack(list(statistics.values())).tolist()  # the one wait for the device
        return dict(zip(statistics, numbers, strict=True)) | {"learning_rate": actor["lr"]}

    def optimise(self, rollout: Rollout, entropy_weight: float) -> dict[str, Tensor]:
        settings = self.settings
        advantages, targets = gae(
            rollout, settings.gamma, settings.gae_lambda, settings.reward_clip
        )
        self.policy.track_returns(targets)

        history = []
        for batch in self._minibatches(rollout, advantages, targets):
            loss, statistics = self._loss(batch, entropy_weight)
            self.optimizer.zero_grad()
            loss.backward()
            statistics["gradient_norm"] = torch.nn.utils.clip_grad_norm_(
                self._parameters, settings.max_gradient_norm
            )
            self.optimizer.step()
            history.append(torch.stack(list(statistics.values())).detach())

        # Only now, so that the update saw the observations as the rollout did.
        self.policy.track_observations(rollout.observations)
        means = dict(zip(statistics, torch.stack(history).mean(0), strict=True))
        return means | {"explained_variance": explained_variance(rollout.values, targets)}

    def _loss(self, batch: Minibatch, entropy_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
        clip = self.settings.clip
        distribution, values, _ = self.policy(batch.observations, batch.state, batch.firsts)
        log_ratio = distribution.log_prob(batch.actions) - batch.log_probs

        policy_loss = clipped_policy_loss(log_ratio, normalised(batch.advantages), clip)
        value_loss = ((values - batch.targets) / self.policy.value_scale).square().mean()
        entropy = distribution.entropy().mean()
        loss = policy_loss + self.settings.value_weight * value_loss - entropy_weight * entropy

        drift = log_ratio.detach().expm1()  # the probability ratio, less 1
        return loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "kl": (drift - log_ratio.detach()).mean(),
            "clip_fraction": (drift.abs() > clip).float().mean(),
        }

    def _minibatches(
        self, rollout: Rollout, advantages: Tensor, targets: Tensor
    ) -> Iterator[Minibatch]:
        steps, envs = advantages.shape
        length = math.gcd(steps, self.settings.sequence_steps)
        # Each column lists one sequence's places in the flattened rollout.
        places = torch.arange(steps * envs).view(-1, length, envs).transpose(0, 1).flatten(1)
        sequences = places.shape[1]
        count = min(sequences, max(1, round(rollout.steps / self.settings.minibatch)))

        def pick(tensor: Tensor, where: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, where.flatten()).unflatten(0, where.shape)

        for _ in range(self.settings.epochs):
            shuffled = places[:, torch.randperm(sequences, generator=self._generator)]
            for where in shuffled.to(advantages.device).tensor_split(count, 1):
                yield Minibatch(
                    {key: pick(part, where) for key, part in rollout.observations.items()},
                    pick(rollout.states, where[0]),
                    pick(rollout.firsts, where),
                    pick(rollout.actions, where),
                    pick(rollout.log_probs, where),
                    pick(advantages, where),
                    pick(targets, where),
                )
