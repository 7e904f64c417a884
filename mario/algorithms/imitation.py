"""Behaviour cloning: learning to take the actions of a demonstration."""

import torch
from torch import Tensor
from torch.nn import functional

from mario.algorithms.adam import Adam, gradients_of
from mario.models.encoders import Observation
from mario.models.policy import Policy
from mario.models.threads import threads_for

MINIBATCH, LEARNING_RATE, MAX_GRADIENT_NORM = 64, 3e-3, 1.0
# The share of each label that is spread over all actions, so that PPO can still explore afterwards.
LABEL_SMOOTHING = 0.3


class Imitation:
    """For a policy with discrete actions and no memory."""

    def __init__(self, policy: Policy, generator: torch.Generator) -> None:
        self._policy, self._generator = policy, generator
        self._optimizer, self.device = Adam(policy.actor_parameters()), policy.device

    def fit(self, observations: Observation, actions: Tensor, epochs: int) -> dict[str, float]:
        """Tensors are [steps, ...]. It stops early if the policy comes to agree on every step."""
        with threads_for(self._policy, MINIBATCH):
            for _ in range(epochs):
                order = torch.randperm(len(actions), generator=self._generator)
                for chosen in order.to(actions.device).tensor_split(-(-len(order) // MINIBATCH)):
                    logits = self._policy.logits(
                        {key: part[chosen] for key, part in observations.items()}
                    )
                    loss = functional.cross_entropy(
                        logits, actions[chosen], label_smoothing=LABEL_SMOOTHING
                    )
                    gradients = gradients_of(loss, self._optimizer.parameters)
                    self._optimizer.apply(gradients, [LEARNING_RATE], MAX_GRADIENT_NORM)
                with torch.no_grad():
                    agreed = int((self._policy.logits(observations).argmax(-1) == actions).sum())
                if agreed == len(actions):
                    break
        return {"imitation_loss": loss.item(), "agreement": agreed / len(actions)}
