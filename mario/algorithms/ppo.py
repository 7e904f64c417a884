"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Parameter, functional

from mario.algorithms.adam import Adam, gradients_of
from mario.algorithms.distillation import Distillation
from mario.algorithms.experience import Batch, Experience
from mario.algorithms.group import ALONE, share_failures
from mario.algorithms.interface import Update
from mario.algorithms.own_loss import OwnLoss
from mario.algorithms.perception import EYE_SPEED, eye_loss, shared_out
from mario.algorithms.recycling import recycle
from mario.algorithms.rollout import Collector, CollectorMaker
from mario.algorithms.settings import PPOSettings
from mario.algorithms.shampoo import Shampoo
from mario.base import heap
from mario.models.device import to_floats
from mario.models.encoders import Observation
from mario.models.graphs import recorded
from mario.models.policy import Policy
from mario.models.precision import mixed_precision
from mario.models.threads import threads_for

OPTIMIZERS: dict[str, type[Adam | Shampoo]] = {"adam": Adam, "shampoo": Shampoo}


def clipped_policy_loss(log_ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's pessimistic surrogate. The tensors have one shape."""
    ratio = log_ratio.exp()
    return -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def explained_variance(values: Tensor, targets: Tensor) -> Tensor:
    """The critic's fit: 1 if it is perfect, and 0 if it is no better than a constant."""
    return 1 - (targets - values).var(correction=0) / targets.var(correction=0).clamp(min=1e-8)


def annealing(settings: PPOSettings, step: int) -> float:
    """The share of the learning rate and of the entropy weight that is left at a step."""
    span = settings.span(step)
    return 1 - (1 - settings.anneal_to) * min(max(step - span.start, 0) / len(span), 1)


class Weights(NamedTuple):
    """Those in the loss that change as a run goes on."""

    entropy: float | Tensor
    teachers: float | Tensor = 0.0


def parameter_groups(policy: Policy, settings: PPOSettings) -> list[tuple[list[Parameter], float]]:
    """Each with its learning rate, before annealing."""
    rate, eye = settings.learning_rate, [*policy.eye.parameters()] if policy.eye else []
    in_eye = set(eye)
    groups = [
        (eye, EYE_SPEED * rate),
        ([each for each in policy.actor_parameters() if each not in in_eye], rate),
        (policy.critic_parameters(), settings.critic_learning_rate or rate),
    ]
    return [group for group in groups if group[0]]


class PPO:
    def __init__(
        self,
        policy: Policy,
        settings: PPOSettings,
        generator: torch.Generator,
        distillation: Distillation | None = None,
    ) -> None:
        self.policy, self.settings, self._generator = policy, settings, generator
        self.group, self.distillation = ALONE, distillation
        self.own_loss: OwnLoss | None = None
        self._collector: Collector | None = None
        groups, _ = zip(*parameter_groups(policy, settings), strict=True)
        self.optimizer = OPTIMIZERS[settings.optimizer](*groups)
        self._recorded_gradients = recorded(self._gradients, policy.device)

    def collect_with(self, make_collector: CollectorMaker, num_envs: int, seed: int) -> None:
        """Have `collect` use a new collector of so many environments from now on."""
        self.close()
        self._collector = make_collector(self.policy, num_envs, seed, self._generator)

    def collect(self, most_steps: int) -> Batch | None:
        collector, settings = self._collector, self.settings
        assert collector is not None
        steps = min(math.ceil(most_steps / collector.num_envs), settings.rollout_steps)
        heap.trim_now_and_then()
        with mixed_precision(settings.bfloat16, self.policy.device):
            rollout = collector.collect(steps, settings.greedy)
        experience_of = self.own_loss.experience_of if self.own_loss else Experience.of
        batch = Batch(experience_of(rollout, settings), rollout.episodes, rollout.examples)
        return self.distillation.label(batch) if self.distillation else batch

    def update(self, batch: Batch | None, step: int) -> Update | None:
        if batch is None:
            return None
        experience, settings, group = batch.experience, self.settings, self.group
        speed, weights = self._schedule(step)
        rates = [speed * rate for _, rate in parameter_groups(self.policy, settings)]
        recordable = self.policy.recordable and self.own_loss is None
        differentiate = self._recorded_gradients if recordable else self._gradients
        history, log_ratios = [], []
        precision = mixed_precision(settings.bfloat16, self.policy.device)
        count = settings.epochs * experience.minibatches_an_epoch(settings)
        examples = shared_out(batch.examples, count, self._generator)
        with threads_for(self.policy, settings.minibatch), precision:
            self.policy.track_returns(experience.targets, group)
            for minibatch in experience.minibatches(settings, self._generator, group):
                its_examples = next(examples) if batch.examples else {}
                gradients, parts, log_ratio = differentiate(vars(minibatch), its_examples, weights)
                group.average(gradients)
                norm = self.optimizer.apply(gradients, rates, settings.max_gradient_norm)
                if self.own_loss is not None:
                    self.own_loss.learn(group)
                history.append(torch.stack([*parts.values(), norm]))
                log_ratios.append(log_ratio.flatten().clone())
            # Only now, so that the update saw the observations as the rollout did.
            self.policy.track_observations(experience.observations, group)
            recycle(self.policy, experience, step, group)
            share_failures(getattr(self._collector, "env", None), group)
            names = [*parts, "gradient_norm"]
            means = dict(zip(names, torch.stack(history).mean(0), strict=True))
            means |= self._diagnostics(experience, torch.cat(log_ratios))
            group.average(list(means.values()))
        statistics = to_floats(means) | {"learning_rate": speed * settings.learning_rate}
        statistics |= self.own_loss.statistics() if self.own_loss else {}
        return Update(group.size * experience.targets.numel(), batch.episodes, statistics)

    def loss(self, batch: Experience, weights: Weights) -> tuple[Tensor, dict[str, Tensor], Tensor]:
        """A minibatch's loss, its parts, and the log of each action's probability ratio."""
        settings = self.settings
        distribution, values, _ = self.policy(batch.observations, batch.states[0], batch.firsts)
        log_ratio = distribution.log_prob(batch.actions) - batch.log_probs

        policy_loss = clipped_policy_loss(log_ratio, batch.advantages, settings.clip)
        value_loss = functional.mse_loss(values, batch.targets) / self.policy.value_scale**2
        entropy = distribution.entropy().mean()
        loss = policy_loss + settings.value_weight * value_loss - weights.entropy * entropy
        parts = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        if self.distillation is not None:
            mixed = self.distillation.mix(loss, distribution, batch, weights.teachers)
            loss, parts["teacher_loss"] = mixed
        if self.own_loss is not None:
            loss = loss + self.own_loss.loss(self.own_loss.steps_of(batch))
        return loss, parts, log_ratio

    def state_dict(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict)

    def close(self) -> None:
        if self._collector is not None:
            self._collector.close()
        self._collector = None

    def _gradients(
        self, minibatch: dict[str, Any], examples: Observation, weights: Weights
    ) -> tuple[list[Tensor], dict[str, Tensor], Tensor]:
        """As `loss`, with its gradients in place of it. The examples are for the policy's eye."""
        loss, parts, log_ratio = self.loss(Experience(**minibatch), weights)
        if examples:
            seeing, its_parts = eye_loss(self.policy, examples)
            loss, parts = loss + seeing, parts | its_parts
        parts = {name: part.detach() for name, part in parts.items()}
        return gradients_of(loss, self.optimizer.parameters), parts, log_ratio.detach()

    def _schedule(self, step: int) -> tuple[float, Weights]:
        """The share of the learning rates that a step has, and its weights."""
        share = annealing(self.settings, step)
        entropy = share * self.settings.entropy_weight
        if self.distillation is None:
            return share, Weights(entropy)
        taught = self.distillation.settings
        return share * taught.speed_at(step), Weights(entropy, taught.weight_at(step))

    def _diagnostics(self, experience: Experience, log_ratio: Tensor) -> dict[str, Tensor]:
        drift, targets = log_ratio.expm1(), experience.targets  # the probability ratio, less 1
        return {
            "kl": (drift - log_ratio).mean(),
            "clip_fraction": (drift.abs() > self.settings.clip).float().mean(),
            "explained_variance": explained_variance(targets - experience.advantages, targets),
        }
