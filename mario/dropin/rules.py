"""The rules of gym-super-mario-bros 7.4 and 8, on one machine.

They differ from `Mario-v0`'s in small ways that a script may depend on, so they are kept apart.
"""

from typing import Any

import numpy as np

from mario.envs.smb import ram
from mario.envs.smb.game import Game
from mario.envs.smb.save_state import DropInEpisode
from mario.envs.smb.targets import Target
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom

LONGEST_STRIDE = 5  # pixels in a frame. A longer one is a pipe or a new life, and is not paid
DEATH_COST, REWARD_BOUND = 25, 15
CLIMBING = 3  # a value of FOOTING
GOALS = {0x2D, 0x31}  # of ACTOR_KIND: Bowser, and the flag on the castle. Near them, a climb wins
STATUSES = ("small", "tall", "fireball")


class Stage:
    """A target in play."""

    def __init__(self, rom: Rom, target: Target) -> None:
        self.console = NativeConsole(rom, 1, threads=1)
        self._game = Game(self.console, rom, target)
        self._memory = self.console.ram[0].data  # quicker to index than NumPy, and gives plain ints
        self._pad, self._played = np.zeros((1, 1), np.uint8), np.zeros(1, np.int32)
        self.episode = DropInEpisode(0, 0, over=True)

    def restart(self) -> None:
        self._game.restart(0)
        self.begin()

    def begin(self) -> None:
        """An episode, from wherever the machine is."""
        info = self.info()
        self.episode = DropInEpisode(info["x_pos"], info["time"], over=False)

    def step(self, pad: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """One frame is played and judged. Any scene that it begins is cut only after that."""
        self._pad[0, 0], self._played[0] = pad, 0
        self.console.run(self._pad, self._played)
        memory, info, before = self._memory, self.info(), self.episode
        dying = memory[ram.PLAYER_STATE] == ram.DYING or memory[ram.Y_SCREEN] > 1
        died = dying or memory[ram.PLAYER_STATE] == ram.DEAD

        stride = info["x_pos"] - before.x
        reward = stride * (abs(stride) <= LONGEST_STRIDE)
        reward -= max(before.clock - info["time"], 0) + DEATH_COST * died

        whole_game = self._game.target.whole_game
        terminated = info["life"] == ram.NO_LIVES if whole_game else died or info["flag_get"]
        locked_up = not terminated and not self._cut_scenes(dying)
        self.episode = DropInEpisode(info["x_pos"], info["time"], terminated or locked_up)
        return float(min(max(reward, -REWARD_BOUND), REWARD_BOUND)), terminated, locked_up, info

    def info(self) -> dict[str, Any]:
        memory = self._memory
        return {
            "coins": self._decimal(ram.COINS_SHOWN, 2),
            "flag_get": memory[ram.MODE] == ram.AXE_TAKEN or self._on_the_pole(),
            "life": memory[ram.LIVES],
            "score": self._decimal(ram.SCORE, 6),
            "stage": memory[ram.STAGE] + 1,
            "status": STATUSES[min(memory[ram.POWER], 2)],
            "time": self._decimal(ram.CLOCK, 3),
            "world": memory[ram.WORLD] + 1,
            "x_pos": 256 * memory[ram.X_PAGE] + memory[ram.X_IN_PAGE],
            "y_pos": (255 if memory[ram.Y_SCREEN] else 510) - memory[ram.Y_AS_DRAWN],
        }

    def _on_the_pole(self) -> bool:
        actors = self._memory[ram.ACTOR_KIND : ram.ACTOR_KIND + ram.ACTOR_SLOTS - 1]
        return self._memory[ram.FOOTING] == CLIMBING and not GOALS.isdisjoint(actors)

    def _decimal(self, address: int, digits: int) -> int:
        number = 0
        for digit in self._memory[address : address + digits]:
            number = 10 * number + digit
        return number

    def _cut_scenes(self, dying: bool) -> bool:
        """False if the game has locked up."""
        if dying:
            self._memory[ram.PLAYER_STATE] = ram.DEAD
            self._game.idle(0, 1)
        if self._game.target.whole_game:
            self._game.skip_rescue(0)
        return self._game.skip_scenes(0)
