"""Reinforcement learning that knows nothing of Mario: networks, rollouts and PPO."""
