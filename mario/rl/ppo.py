"""Proximal policy optimisation (Schulman et al., 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from mario.rl.networks import Observation
from mario.rl.policy import Policy
from mario.rl.returns import gae
from mario.rl.rollout import Rollout
from mario.rl.settings import PPOSettings


def clipped_policy_loss(log_ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The worse of the true and the clipped surrogate. Both tensors are [batch]."""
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
    observations: Observation
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    targets: Tensor


class PPO:
    def __init__(self, policy: Policy, settings: PPOSettings, generator: torch.Generator) -> None:
        self.policy, self.settings, self._generator = policy, settings, generator
        self.optimizer = torch.optim.Adam(policy.parameters(), settings.learning_rate, eps=1e-5)

    def update(self, rollout: Rollout, step: int) -> dict[str, float]:
        """Learn from a rollout that began at `step`. Returns the update's mean statistics."""
        settings, share = self.settings, annealing(self.settings, step)
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * share
        advantages, targets = gae(rollout, settings.gamma, settings.gae_lambda)

        history = []
        for batch in self._minibatches(rollout, advantages, targets):
            loss, statistics = self._loss(batch, settings.entropy_weight * share)
            self.optimizer.zero_grad()
            loss.backward()
            statistics["gradient_norm"] = torch.nn.utils.clip_grad_norm_(
                self.policy.parameters(), settings.max_gradient_norm
            )
            self.optimizer.step()
            history.append(torch.stack(list(statistics.values())).detach())

        means = torch.stack(history).mean(0).tolist()
        return dict(zip(statistics, means, strict=True)) | {
            "explained_variance": explained_variance(rollout.values, targets).item(),
            "learning_rate": settings.learning_rate * share,
        }

    def _loss(self, batch: Minibatch, entropy_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
        clip = self.settings.clip
        distribution, values = self.policy(batch.observations)
        log_ratio = distribution.log_prob(batch.actions) - batch.log_probs

        policy_loss = clipped_policy_loss(log_ratio, normalised(batch.advantages), clip)
        value_loss = (values - batch.targets).square().mean()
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
        def pick(tensor: Tensor, indices: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, indices)

        count = max(1, round(rollout.steps / self.settings.minibatch))
        for _ in range(self.settings.epochs):
            order = torch.randperm(rollout.steps, generator=self._generator)
            for indices in order.to(advantages.device).tensor_split(count):
                yield Minibatch(
                    {key: pick(part, indices) for key, part in rollout.observations.items()},
                    pick(rollout.actions, indices),
                    pick(rollout.log_probs, indices),
                    pick(advantages, indices),
                    pick(targets, indices),
                )
