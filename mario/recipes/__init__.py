"""The ways to train: each one's settings, state, goal, environments and phases."""
