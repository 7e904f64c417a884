"""The actor-critic."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from mario.rl.heads import Categorical, CategoricalHead
from mario.rl.networks import Observation, PixelEncoder, orthogonal
from mario.rl.settings import NetworkSettings


class Policy(nn.Module):
    def __init__(self, observations: Space, actions: Space, settings: NetworkSettings) -> None:
        super().__init__()
        assert isinstance(observations, spaces.Dict) and isinstance(actions, spaces.Discrete)
        self.encoder = PixelEncoder(observations["pixels"].shape or (), int(actions.n), settings)
        self.head = CategoricalHead(settings.hidden, int(actions.n))
        self.critic = orthogonal(nn.Linear(settings.hidden, 1), gain=1)

    def forward(self, observation: Observation) -> tuple[Categorical, Tensor]:
        """A batch of observations gives the actions' distribution and values of [batch]."""
        features = self.encoder(observation)
        return self.head(features), self.critic(features).squeeze(-1)

    @property
    def device(self) -> torch.device:
        return self.critic.weight.device

    def as_tensors(self, observation: Mapping[str, Any]) -> Observation:
        device = self.device
        return {key: torch.as_tensor(array, device=device) for key, array in observation.items()}

    @torch.inference_mode()
    def act(
        self, observation: Mapping[str, Any], generator: torch.Generator | None = None
    ) -> np.ndarray:
        """Actions for a batch from the environment: greedy, or sampled if given a generator."""
        distribution, values = self(self.as_tensors(observation))
        if generator is None:
            return distribution.mode().cpu().numpy()
        return distribution.sample(self.head.noise(values.shape, generator)).cpu().numpy()
