"""Generalised advantage estimation (Schulman et al., 2016), for all environments at once."""

import torch
from torch import Tensor

from mario.algorithms.rollout import Rollout


def gae(
    rollout: Rollout, gamma: float, gae_lambda: float, reward_clip: float | None = None
) -> tuple[Tensor, Tensor]:
    """The advantages and the value targets, both [time, env].

    With a lambda of 1, the targets are the n-step returns to the end of the rollout.
    """
    rewards = rollout.rewards.clamp(-reward_clip, reward_clip) if reward_clip else rollout.rewards
    following = torch.cat([rollout.values[1:], rollout.last_values[None]])
    next_values = torch.where(rollout.ends, rollout.end_values, following)
    advantages = rewards + gamma * next_values - rollout.values
    carried = gamma * gae_lambda * ~rollout.ends
    for t in reversed(range(len(advantages) - 1)):
        advantages[t].addcmul_(carried[t], advantages[t + 1])
    return advantages, advantages + rollout.values
