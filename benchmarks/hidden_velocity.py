"""CartPole that shows only where things are, so that balancing it takes memory."""

import gymnasium
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import TransformObservation


def make(render_mode: str | None = None) -> gymnasium.Env:
    env = CartPoleEnv(render_mode=render_mode)
    whole = env.observation_space
    assert isinstance(whole, spaces.Box)
    positions = spaces.Box(whole.low[::2], whole.high[::2])
    return TransformObservation(env, lambda state: state[::2], positions)


gymnasium.register(
    "CartPoleNoVelocity-v1", f"{__name__}:make", reward_threshold=475, max_episode_steps=500
)
