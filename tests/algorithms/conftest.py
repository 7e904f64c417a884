import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from mario.models.policy import Policy
from mario.models.settings import NetworkSettings
from wrappers import PreviousAction


class Lamp(gymnasium.Env):
    """Pays 1 for saying whether the picture is bright. Episodes have three steps."""

    observation_space = spaces.Box(0, 255, (4, 4, 1), np.uint8)
    action_space = spaces.Discrete(2)

    def __init__(self, cut_short):
        self.cut_short = cut_short

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show(), {}

    def step(self, action):
        reward, self.steps = float(action == self.bright), self.steps + 1
        over = self.steps == 3
        picture = np.full((4, 4, 1), 100, np.uint8) if over else self._show()
        return picture, reward, over and not self.cut_short, over and self.cut_short, {}

    def _show(self):
        self.bright = self.np_random.integers(2)
        return np.full((4, 4, 1), 255 * self.bright, np.uint8)


@pytest.fixture
def lamps():
    """Eight of them. The even ones end by a time limit."""
    makers = [lambda i=i: Lamp(cut_short=i % 2 == 0) for i in range(8)]
    return PreviousAction(SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP))


@pytest.fixture
def policy(lamps):
    torch.manual_seed(0)
    settings = NetworkSettings(((4, 2, 2),), hidden=16)
    return Policy(lamps.single_observation_space, lamps.single_action_space, settings)
