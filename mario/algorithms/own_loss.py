"""A user's own loss term, with any parameters of its own and any intrinsic reward."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from mario.algorithms.adam import Adam
from mario.algorithms.experience import Experience
from mario.algorithms.group import Group
from mario.algorithms.rollout import Rollout
from mario.algorithms.settings import AuxiliarySettings, PPOSettings
from mario.algorithms.steps import Steps, with_next_observations
from mario.base import plugins
from mario.models.device import to_floats
from mario.models.policy import Policy


class OwnLoss:
    """An algorithm adds `loss` to its own, and calls `learn` after each backward pass."""

    def __init__(
        self,
        settings: AuxiliarySettings,
        policy: Policy,
        observations: Space,
        actions: Space,
        seed: int,
    ) -> None:
        assert settings.loss is not None and isinstance(observations, spaces.Dict)
        self._name, self._settings, self._policy = settings.loss, settings, policy
        self._keys, part = list(observations.spaces), plugins.find("loss", settings.loss)
        if isinstance(part, type):
            with plugins.blaming("loss", self._name), torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                features = policy.critic.in_features
                self._module = self._term = part(
                    observations, actions, features, **settings.arguments
                )
        elif isinstance(part, nn.Module):
            self._module, self._term = part, partial(part, **settings.arguments)
        else:
            self._module, self._term = nn.Module(), partial(part, **settings.arguments)
        if not isinstance(self._module, nn.Module):
            raise self._fault("is a class, but not a torch.nn.Module")
        if not all(isinstance(each, Tensor) for each in self._module.state_dict().values()):
            raise self._fault("must have only tensors in its state_dict")
        trained = [
            each for each in self._module.to(policy.device).parameters() if each.requires_grad
        ]
        self._optimizer = Adam(trained) if trained else None
        self._numbers: dict[str, list[Tensor]] = defaultdict(list)

    def loss(self, steps: Steps) -> Tensor:
        """The term, with its weight."""
        with plugins.blaming("loss", self._name):
            result = self._term(steps)
            numbers = result if isinstance(result, dict) else {"loss": result}
            if not isinstance(loss := numbers.get("loss"), Tensor) or not loss.requires_grad:
                raise self._fault(
                    'must return a tensor with a gradient, or a dict with it as "loss"'
                )
            for name, number in numbers.items():
                self._numbers[f"own_{name}"].append(self._checked(str(name), number, ()))
        return self._settings.weight * loss

    @torch.no_grad()
    def reward(self, steps: Steps) -> Tensor:
        """The intrinsic reward of steps that were just played, which is 0 if there is none."""
        if not hasattr(self._module, "reward"):
            return torch.zeros_like(steps.has_next, dtype=torch.float32)
        with plugins.blaming("loss", self._name):
            result = self._module.reward(steps)
            rewards = self._checked("reward", result, steps.has_next.shape)
        self._numbers["intrinsic_reward"].append(rewards.mean())
        return rewards

    def learn(self, group: Group) -> None:
        """Step its own parameters, whose gradients are kept out of the policy's clipping."""
        if self._optimizer is not None:
            parameters = self._optimizer.parameters
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
            group.average(gradients)
            self._optimizer.apply(gradients, [self._settings.learning_rate], math.inf)
            self._module.zero_grad()

    def statistics(self) -> dict[str, float]:
        """The means of its numbers since the last call."""
        numbers, self._numbers = self._numbers, defaultdict(list)
        means = {name: torch.stack(each).mean() for name, each in numbers.items()}
        return to_floats(means) if means else {}

    def state_dict(self) -> dict[str, Any]:
        optimizer = self._optimizer and self._optimizer.state_dict()
        return {"name": self._name, "weights": self._module.state_dict(), "optimizer": optimizer}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Another loss's state is passed over."""
        if state_dict["name"] != self._name:
            return
        try:
            self._module.load_state_dict(state_dict["weights"])
            if self._optimizer is not None and state_dict["optimizer"] is not None:
                self._optimizer.load_state_dict(state_dict["optimizer"])
        except (RuntimeError, IndexError):
            raise self._fault(
                "no longer fits the state that the run saved for it. Change it back, give it "
                "another name, or start again with --fresh"
            ) from None

    def experience_of(self, rollout: Rollout, settings: PPOSettings) -> Experience:
        """PPO's experience, with the intrinsic reward paid and each step's next observation."""
        rollout, clip = (
            with_next_observations(rollout, self._keys),
            settings.reward_clip or math.inf,
        )
        bonus = self.reward(self.steps_of(rollout)).view_as(rollout.rewards)
        paid = replace(rollout, rewards=rollout.rewards.clamp(-clip, clip) + bonus)
        return Experience.of(paid, replace(settings, reward_clip=None))

    def steps_of(self, played: Rollout | Experience) -> Steps:
        return Steps.of_rollout(played, self._keys, self._policy)

    def _checked(self, what: str, value: Any, shape: tuple[int, ...]) -> Tensor:
        tensor = torch.as_tensor(value, device=self._policy.device).detach().float()
        if tensor.shape != shape:
            wanted = f"the shape {list(shape)}" if shape else "one number"
            raise self._fault(f"gave a {what} of the shape {list(tensor.shape)}, not {wanted}")
        if not tensor.isfinite().all():
            raise self._fault(f"gave a {what} that is NaN or infinite")
        return tensor

    def _fault(self, problem: str) -> Exception:
        return plugins.fault("loss", self._name, problem)
