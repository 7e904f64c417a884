"""Steps as a user's own loss is given them, which is the same under PPO and DQN."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mario.algorithms.experience import Experience
from mario.algorithms.rollout import Rollout
from mario.models.encoders import Observation
from mario.models.heads import Distribution
from mario.models.policy import Policy

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Steps:
    """Each tensor has a row for each step."""

    observation: Observation
    action: Tensor
    next_observation: Observation  # or `observation` again, where not `has_next`
    has_next: Tensor
    policy: Policy
    _firsts: Tensor  # [time, batch], which is the shape that the rows came in
    _state: Tensor  # the policy's, before them

    @classmethod
    def of_rollout(cls, played: Rollout | Experience, keys: list[str], policy: Policy) -> Self:
        """`played` is from `with_next_observations`, or is a minibatch of that."""
        seen = {key: part.flatten(0, 1) for key, part in played.observations.items()}
        before, after = ({key: seen[prefix + key] for key in keys} for prefix in ("", "next_"))
        memory = played.firsts, played.states[0]
        return cls(before, played.actions.flatten(0, 1), after, seen["has_next"], policy, *memory)

    @classmethod
    def of_arrays(
        cls,
        before: Arrays,
        actions: np.ndarray,
        after: Arrays,
        has_next: np.ndarray,
        policy: Policy,
    ) -> Self:
        """For a policy with no memory. The arrays are [steps, ...]."""
        tensor = partial(torch.as_tensor, device=policy.device)
        seen, following = ({key: tensor(each[key]) for key in before} for each in (before, after))
        for key, part in following.items():
            following[key] = torch.where(
                tensor(has_next).view(-1, *[1] * (part.dim() - 1)), part, seen[key]
            )
        memory = tensor(np.zeros((1, len(actions)), bool)), policy.initial_state(len(actions))
        return cls(seen, tensor(actions).long(), following, tensor(has_next), policy, *memory)

    @classmethod
    def along(
        cls, seen: list[Arrays], actions: np.ndarray, ends: np.ndarray, policy: Policy
    ) -> Self:
        """`actions` and `ends` are [time, env]. `seen` begins a step before them."""
        before, after = (
            {key: np.concatenate([each[key] for each in part]) for key in seen[0]}
            for part in (seen[:-1], seen[1:])
        )
        return cls.of_arrays(before, actions.ravel(), after, ~ends.ravel(), policy)

    @property
    def features(self) -> Tensor:
        return self._both_features[0].flatten(0, 1).float()

    @property
    def distribution(self) -> Distribution:
        return self.policy.head(self.features)

    @property
    def value(self) -> Tensor:
        return self.policy.value(self._both_features[1].flatten(0, 1))

    @cached_property
    def _both_features(self) -> tuple[Tensor, Tensor]:
        """The head's and the critic's. Only a loss that asks for them pays for this pass."""
        seen = {
            key: part.unflatten(0, self._firsts.shape) for key, part in self.observation.items()
        }
        return self.policy.features(seen, self._state, self._firsts)[:2]


def with_next_observations(rollout: Rollout, keys: list[str]) -> Rollout:
    """The rollout, with those among its observations, so that they follow it into minibatches."""
    has_next, seen = ~rollout.ends, rollout.observations
    has_next[-1] = False
    times = torch.arange(len(has_next), device=has_next.device)[:, None] + has_next
    envs = torch.arange(has_next.shape[1], device=has_next.device)
    following = {f"next_{key}": seen[key][times, envs] for key in keys}
    return replace(rollout, observations=seen | following | {"has_next": has_next})
