"""Environments such as a user might write, for `users_tasks:Name-v0`."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv


class Noise(gymnasium.Env):
    """Shows random observations, pays `pay` a step, and insists on valid actions."""

    def __init__(self, observations, actions, length=5, pay=1.0, crash_in_child_of=None):
        self.observation_space, self.action_space = observations, actions
        self.length, self.pay, self.crash_in_child_of = length, pay, crash_in_child_of

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1 << 30)))
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        if os.getppid() == self.crash_in_child_of:
            os._exit(3)
        self.steps, self.last_action = self.steps + 1, action
        return self.observation_space.sample(), self.pay, self.steps == self.length, False, {}


class Held(CartPoleEnv):
    """In a folder with a file named `hold`, a step renames it `held`, and lasts until it goes."""

    def step(self, action):
        if Path("hold").exists():
            held = Path("hold").rename("held")
            while held.exists():
                time.sleep(0.02)
        return super().step(action)


def register(name, observations, actions):
    gymnasium.register(
        f"{name}-v0", Noise, kwargs={"observations": observations, "actions": actions}
    )


gymnasium.register("Held-v0", Held, max_episode_steps=100)
IMAGE = spaces.Box(0, 255, (30, 40, 3), np.uint8)
register("Image", IMAGE, spaces.Discrete(3, start=-1))
register("Planes", spaces.Box(0.0, 1.0, (2, 20, 20)), spaces.Box(0.0, 50.0, (2, 2)))
register("Rooms", spaces.Discrete(4, start=2), spaces.Discrete(2))
register(
    "Mixed",
    spaces.Dict(view=IMAGE, speed=spaces.Box(-1.0, 1.0, (2,), np.float64), gear=spaces.Discrete(3)),
    spaces.MultiDiscrete([2, 5], start=[0, 1]),
)
register("Words", spaces.Text(5), spaces.Discrete(2))
register("Switches", IMAGE, spaces.MultiBinary(3))
