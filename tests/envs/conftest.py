import pytest

from mario.envs import ram
from mario.envs.actions import ACTION_SETS
from mario.envs.console import Button
from mario.envs.vector import MarioVectorEnv

NO_COLLISIONS, Y, Y_SPEED, X_SPEED, INVULNERABLE, FOOTING = 0x716, 0xCE, 0x9F, 0x57, 0x79E, 0x1D


class Player:
    """Plays one episode a frame at a time, and can cheat its way to the place under test."""

    def __init__(self, stage, **arguments):
        self.env = MarioVectorEnv(1, stage=stage, actions="complex", autoreset=False, **arguments)
        self.env.reset(seed=0)
        self.game = self.env.game
        self.ram = self.game.ram[0]
        self.reward = 0.0
        self.flags = 0

    @property
    def x(self):
        return int(ram.x_position(self.ram))

    @property
    def end(self):
        return self.game.ends.get(0)

    def hold(self, buttons, steps=1, until=lambda: False):
        for _ in range(steps):
            if self.end or until():
                break
            action = ACTION_SETS["complex"].index(buttons)
            _, reward, self.terminated, self.truncated, self.info = self.env.step([action])
            self.reward += reward[0]
            self.flags += self.info["flag_get"][0]

    def float_on(self, y):
        """One step to the right at a fixed height, through walls and enemies."""
        self.ram[[NO_COLLISIONS, Y, ram.Y_SCREEN, Y_SPEED, INVULNERABLE, FOOTING]] = (
            1,
            y,
            1,
            0,
            5,
            0,
        )
        self.hold(Button.RIGHT | Button.B)

    def float_to(self, x, y):
        while self.x < x and not self.end:
            self.float_on(y)
        self.ram[[NO_COLLISIONS, X_SPEED]] = 0


@pytest.fixture
def player():
    return Player
