"""gym-super-mario-bros's two environments, with Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np

from mario.base.errors import require_choice
from mario.dropin.actions import PADS
from mario.dropin.random_stages import RandomStages
from mario.dropin.rules import Rules
from mario.envs.smb.vector import METADATA, Info
from mario.nes.console import HEIGHT, WIDTH, Bytes


class SuperMarioBrosEnv(Rules, gymnasium.Env):
    """A step is one frame, and an action is a byte of buttons."""

    metadata = METADATA | {"render_fps": 60}

    def __init__(
        self,
        rom_mode: str = "vanilla",
        lost_levels: bool = False,
        target: tuple[int, int] | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            require_choice("render mode", render_mode, self.metadata["render_modes"])
        super().__init__(rom_mode, lost_levels, target)
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(PADS)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        self._begin()
        return self.screen, self._get_info()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        outcome = self._play(action)
        return self.screen, *outcome

    def render(self) -> Any:
        if self.render_mode == "human":
            self.show()
        return self.screen if self.render_mode == "rgb_array" else None


class SuperMarioBrosRandomStagesEnv(RandomStages, SuperMarioBrosEnv):
    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        gymnasium.Env.reset(self, seed=seed)
        self._go_to(self._draw(options, self.np_random.integers))
        return super().reset()
