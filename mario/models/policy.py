"""The one policy: encoders, a core and a head, chosen to fit the spaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from mario.models.cores import LSTM, NoMemory
from mario.models.device import to_device
from mario.models.encoders import ENCODERS, Observation, ResidualBlock, orthogonal
from mario.models.eye import Eye, SketchEncoder
from mario.models.heads import Categorical, Distribution, EpsilonGreedyHead, Head, head_for
from mario.models.moments import Moments, PixelMoments, Pooling, ScaledLinear, VectorMoments
from mario.models.own_encoder import OwnEncoder
from mario.models.settings import NetworkSettings


class Trunk(nn.Module):
    """An encoder for each part of the observation, any residual blocks, then a core."""

    def __init__(self, observations: spaces.Dict, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict()
        if settings.encoder is not None:
            self.encoders["own"] = OwnEncoder(settings.encoder, observations, settings.hidden)
        elif settings.eye:
            self.encoders["sketch"] = SketchEncoder(observations, settings)
        else:
            for key in (key for key in ENCODERS if key in observations.spaces):
                self.encoders[key] = ENCODERS[key](observations, settings)
        self.blocks = nn.ModuleList(ResidualBlock(settings.hidden) for _ in range(settings.blocks))
        self.core = LSTM(settings.hidden) if settings.recurrent else NoMemory()

    def forward(
        self, observation: Observation, state: Tensor, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        features, *others = (encoder(observation) for encoder in self.encoders.values())
        features = sum(others, features)
        for block in self.blocks:
            features = block(features)
        return self.core(features, state, first)


class Policy(nn.Module):
    """An actor-critic. With `epsilon_greedy`, it explores as Q-learning and Sarsa do."""

    def __init__(
        self,
        observations: Space,
        actions: Space,
        settings: NetworkSettings,
        epsilon_greedy: bool = False,
    ) -> None:
        super().__init__()
        assert isinstance(observations, spaces.Dict)
        hidden, self.actions = settings.hidden, spaces.flatdim(actions)
        self.moments = nn.ModuleDict(
            {
                key: kind(*observations[key].shape or ())
                for key, kind in {"pixels": PixelMoments, "vector": VectorMoments}.items()
                if settings.normalise and key in observations.spaces
            }
        )
        self.trunk = Trunk(observations, settings)
        self.head: Head = (
            EpsilonGreedyHead(hidden, spaces.flatdim(actions))
            if epsilon_greedy
            else head_for(actions, hidden)
        )
        self.critic_trunk = Trunk(observations, settings) if settings.separate_critic else None
        self.critic = orthogonal((ScaledLinear if settings.normalise else nn.Linear)(hidden, 1), 1)

    def forward(
        self, observation: Observation, state: Tensor, first: Tensor
    ) -> tuple[Distribution, Tensor, Tensor]:
        """Gives the actions' distribution, the values and the next state.

        Observations are [time, batch, ...], and `first` [time, batch] marks the steps that begin an
        episode. The state is [batch, size], and of size 0 without a recurrent core.
        """
        features, critic_features, state = self.features(observation, state, first)
        return self.head(features), self.value(critic_features), state

    def features(
        self, observation: Observation, state: Tensor, first: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The first half of `forward`: the head's input, the critic's, and the next state."""
        observation = self.perceive(observation)
        for moments in self.moments.values():
            observation = observation | moments(observation)
        if self.critic_trunk is None:
            features, state = self.trunk(observation, state, first)
            return features, features, state
        size = self.trunk.core.state_size
        features, actor_state = self.trunk(observation, state[:, :size], first)
        critic_features, critic_state = self.critic_trunk(observation, state[:, size:], first)
        return features, critic_features, torch.cat([actor_state, critic_state], -1)

    def perceive(self, observation: Observation) -> Observation:
        """The observation past any layers that rewards don't train, so PPO runs those only once."""
        return self.eye.perceive(observation) if self.eye else observation

    def logits(self, observation: Observation) -> Tensor:
        """[batch, actions], of observations [batch, ...], for discrete actions and no memory."""
        steps = {key: part[None] for key, part in observation.items()}
        state = self.initial_state(len(next(iter(observation.values()))))
        features, _, _ = self.features(steps, state, state.new_ones(1, len(state)).bool())
        distribution = self.head(features)
        assert isinstance(distribution, Categorical)
        return distribution.logits[0]

    def value(self, critic_features: Tensor) -> Tensor:
        return self.critic(critic_features).squeeze(-1)

    @property
    def eye(self) -> Eye | None:
        encoder = next(iter(self.trunk.encoders.values()))
        return encoder.eye if isinstance(encoder, SketchEncoder) else None

    @property
    def recordable(self) -> bool:
        """As a CUDA graph. A user's own encoder may do things in Python that one would skip."""
        return "own" not in self.trunk.encoders

    @property
    def device(self) -> torch.device:
        return self.critic.weight.device

    @property
    def value_scale(self) -> Tensor | float:
        """The unit in which the critic's errors are measured."""
        return self.critic.targets.scale if isinstance(self.critic, ScaledLinear) else 1.0

    def initial_state(self, batch: int) -> Tensor:
        trunks = 1 if self.critic_trunk is None else 2
        return torch.zeros(batch, trunks * self.trunk.core.state_size, device=self.device)

    def actor_parameters(self) -> list[nn.Parameter]:
        return _trained(*self.trunk.parameters(), *self.head.parameters())

    def critic_parameters(self) -> list[nn.Parameter]:
        own_trunk = () if self.critic_trunk is None else self.critic_trunk.parameters()
        return _trained(*own_trunk, *self.critic.parameters())

    def track_observations(self, observations: Observation, group: Pooling | None = None) -> None:
        for key, moments in self.moments.items():
            assert isinstance(moments, Moments)
            moments.update(observations[key].flatten(0, 1), group)

    def track_returns(self, returns: Tensor, group: Pooling | None = None) -> None:
        if isinstance(self.critic, ScaledLinear):
            self.critic.rescale(returns, group)

    def peek(
        self, observation: Mapping[str, Any], state: Tensor
    ) -> tuple[Distribution, Tensor, Tensor]:
        """`forward` on arrays [batch, ...] from the middle of episodes, as one step of time."""
        tensors, first = step_tensors(observation, np.zeros(len(state), bool), state.device)
        return self(tensors, state, first)


def _trained(*parameters: nn.Parameter) -> list[nn.Parameter]:
    return [each for each in parameters if each.requires_grad]


def step_tensors(
    observation: Mapping[str, Any], first: np.ndarray, device: torch.device
) -> tuple[Observation, Tensor]:
    """One step's arrays [batch, ...] as tensors [1, batch, ...]."""
    *parts, flags = to_device([part[None] for part in (*observation.values(), first)], device)
    return dict(zip(observation, parts, strict=True)), flags


class Player:
    """Carries a policy's state through episodes. It is greedy, unless given a generator."""

    def __init__(
        self, policy: Policy, batch: int, generator: torch.Generator | None = None
    ) -> None:
        self._policy, self._generator = policy, generator
        self._state = policy.initial_state(batch)
        self.batch = batch
        self._playing = np.arange(batch)

    def retire(self, ended: np.ndarray) -> None:
        """The network is spared these environments, a mask, from now on. They get action 0."""
        staying = ~ended[self._playing]
        self._playing, self._state = self._playing[staying], self._state[torch.from_numpy(staying)]

    @torch.inference_mode()
    def act(self, observation: Mapping[str, Any], first: np.ndarray | None = None) -> np.ndarray:
        return self.choose(self.distribution(observation, first), self._generator)

    def distribution(
        self, observation: Mapping[str, Any], first: np.ndarray | None
    ) -> Distribution:
        """Over the actions [1, those playing]. This moves the policy's state on by a step."""
        first = np.zeros(self.batch, bool) if first is None else first
        rows = self._playing if len(self._playing) < self.batch else slice(None)
        seen = {key: part[rows] for key, part in observation.items()}
        tensors, flags = step_tensors(seen, first[rows], self._state.device)
        features, _, self._state = self._policy.features(tensors, self._state, flags)
        return self._policy.head(features)

    def choose(self, distribution: Distribution, generator: torch.Generator | None) -> np.ndarray:
        if generator is None:
            chosen = distribution.mode().cpu().numpy()[0]
        else:  # drawn for all, so that an episode's noise does not depend on the others' lengths
            noise = self._policy.head.noise((1, self.batch), generator)[:, self._playing]
            chosen = distribution.sample(noise.to(self._state.device)).cpu().numpy()[0]
        actions = np.zeros((self.batch, *chosen.shape[1:]), chosen.dtype)
        actions[self._playing] = chosen
        return actions
