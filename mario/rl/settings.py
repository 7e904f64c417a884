"""The settings of the network and of PPO. They need no torch, so the command line starts fast."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkSettings:
    # (channels, kernel, stride) for each layer
    convolutions: tuple[tuple[int, int, int], ...] = ((16, 4, 4), (32, 3, 2))
    hidden: int = 128
    previous_action: bool = True


@dataclass(frozen=True)
class PPOSettings:
    rollout_steps: int = 64  # from each environment, between updates
    epochs: int = 2
    minibatch: int = 128
    learning_rate: float = 1.5e-3
    gamma: float = 0.95
    gae_lambda: float = 0.85
    clip: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0.01
    max_gradient_norm: float = 0.5
    # The learning rate and the entropy weight fall in a line to `anneal_to` of their first values.
    # The span is not the run's budget, so a run that is given more steps carries on smoothly.
    anneal_steps: int = 5_000_000
    anneal_to: float = 0.1
