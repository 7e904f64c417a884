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
        np.random.RandomState(seed)  # as older environments do. It takes only 32 bits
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


class Lottery(CartPoleEnv):
    """An episode is one step, which pays from 0 to 1 whatever is done."""

    def step(self, action):
        return super().step(action)[0], self.np_random.random(), True, False, {}


def register(name, observations, actions):
    gymnasium.register(
        f"{name}-v0", Noise, kwargs={"observations": observations, "actions": actions}
    )


gymnasium.register("Held-v0", Held, max_episode_steps=100)
gymnasium.register("Lottery-v0", Lottery, max_episode_steps=10)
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
register("Chatter", IMAGE, spaces.Text(3))
register("Switches", IMAGE, spaces.MultiBinary(3))


class Faulty(gymnasium.Env):
    """On its third step, it returns what `FAULTS[fault]` makes of a sound result."""

    observation_space = spaces.Dict(speed=spaces.Box(-1.0, 1.0, (2,)), room=spaces.Discrete(3))
    action_space = spaces.Discrete(2)

    def __init__(self, fault):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return SOUND if self.fault == "old reset" else (SOUND, {})

    def step(self, action):
        self.steps += 1
        result = [SOUND, 1.0, self.steps == 3, False, {}]
        return tuple(FAULTS[self.fault](result) if self.steps == 3 else result)


SOUND = {"speed": np.zeros(2, np.float32), "room": 0}
FAULTS = {
    "infinite": lambda r: [SOUND | {"speed": np.array([0, np.inf])}, *r[1:]],
    "shape": lambda r: [SOUND | {"speed": np.zeros(3)}, *r[1:]],
    "range": lambda r: [SOUND | {"room": 3}, *r[1:]],
    "keys": lambda r: [{"speed": np.zeros(2)}, *r[1:]],
    "nan": lambda r: [r[0], np.nan, *r[2:]],
    "two rewards": lambda r: [r[0], np.ones(2), *r[2:]],
    "old step": lambda r: [*r[:3], {}],
    "arrays of one": lambda r: [r[0], np.ones(1), np.ones(1, bool), *r[3:]],
    "nested info": lambda r: [*r[:4], {"episode": {"r": 3.0, "more": {"l": 3}}}],
    "out of bounds": lambda r: [SOUND | {"speed": np.full(2, 7.0)}, *r[1:]],
}
gymnasium.register("Faulty-v0", Faulty, max_episode_steps=10)
gymnasium.register("Recorded-v0", lambda: gymnasium.wrappers.RecordEpisodeStatistics(CartPoleEnv()))
