"""The emulator under a drop-in environment, with nes-py's members: RAM, frames and saved states."""

from typing import Any

import numpy as np

from mario.base.errors import MarioError, require_choice
from mario.dropin.actions import PADS, Keys, keys_to_actions
from mario.dropin.readings import Readings
from mario.envs.screen import Screen
from mario.envs.smb.game import Game
from mario.envs.smb.save_state import DropInEpisode, SaveState, machine_of
from mario.envs.smb.targets import Target
from mario.envs.smb.vector import Info
from mario.nes.console import Bytes
from mario.nes.native import NativeConsole
from mario.nes.rom import LOST_LEVELS, ORIGINAL, Rom, installed_rom, load_rom, read_rom

# The package's restyled ROMs, in the order of the ids' versions.
ROM_MODES = {
    ORIGINAL: ("vanilla", "downsample", "pixel", "rectangle"),
    LOST_LEVELS: ("vanilla", "downsample"),
}


def _rom(game: str, mode: str) -> Rom:
    require_choice("rom_mode", mode, ROM_MODES[game])
    if mode == "vanilla":
        return load_rom(game=game)
    edition = "-2" if game == LOST_LEVELS else ""
    file = installed_rom(f"super-mario-bros{edition}-{mode}.nes")
    if not file.exists():
        raise MarioError(
            f"The installed gym-super-mario-bros has no {mode} ROM: it was dropped in release 9. "
            "Use the id that ends in -v0, or install release 8 or 7.4."
        )
    return read_rom(file, nes_py_timing=True)


class Machine(Readings):
    _window: Screen | None = None

    def __init__(self, rom_mode: str, lost_levels: bool, target: tuple[int, int] | None) -> None:
        """`target` is a world and a stage. Without one it is the whole game."""
        game = LOST_LEVELS if lost_levels else ORIGINAL
        self._rom_mode = rom_mode
        self._backups: dict[Target, SaveState] = {}
        self._pads, self._played = np.zeros((2, 1), np.uint8), np.zeros(1, np.int32)
        self.done = True
        self._x_position_last = self._time_last = 0  # what the reward has paid for so far
        if target is None:
            self._power_on(Target(whole_game=True, game=game))
        else:
            self._power_on(Target.parse("-".join(map(str, target)), game))

    @property
    def is_single_stage_env(self) -> bool:
        return not self._target.whole_game

    @property
    def ram(self) -> Bytes:
        """[2048]. Writing to it writes to the machine."""
        return self._console.ram[0]

    @property
    def screen(self) -> Bytes:
        return self._console.rgb(torn=True)[0]

    @property
    def controllers(self) -> list[Bytes]:
        """The buttons that each pad holds. The second is not plugged in."""
        return list(self._pads)

    def clone_state(self, include_rng: bool = False) -> SaveState:
        """Nothing in an episode is drawn at random, so `include_rng` makes no difference."""
        episode = DropInEpisode(int(self._x_position_last), int(self._time_last), self.done)
        return SaveState(self._rom.sha1, bytes(self._console.save(0)), episode)

    def dump_state(self) -> SaveState:
        return self.clone_state()

    def load_state(self, snapshot: SaveState) -> None:
        """As in nes-py 9, only the machine goes back, and not what the reward remembers."""
        self._console.load(0, machine_of(snapshot, self._rom))
        self.done = False

    def show(self) -> None:
        """In a window. It does not wait for the frame's time."""
        self._window = self._window or Screen()
        self._window.show(self.screen, fps=0)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()

    def get_action_meanings(self) -> list[str]:
        return ["NOOP"]  # which is what Atari's wrappers ask of action 0

    def get_keys_to_action(self) -> Keys:
        return keys_to_actions(range(PADS))

    def _frame_advance(self, action: int) -> None:
        self._pads[0, 0], self._played[0] = action, 0
        self._console.run(self._pads[:1], self._played)

    def _backup(self) -> None:
        """From now on, `reset` and `_restore` come back to this moment."""
        self._backups[self._target] = self.clone_state()

    def _restore(self) -> None:
        if backup := self._backups.get(self._target):
            self._console.load(0, machine_of(backup, self._rom))
        else:
            self._game.restart(0)

    def __getstate__(self) -> Info:
        """A copy carries on from the same moment."""
        remade = dict.fromkeys(("_rom", "_games", "_game", "_memory", "_window"))
        return vars(self) | remade | {"_console": self.clone_state()}

    def __setstate__(self, kept: Info) -> None:
        vars(self).update(kept)
        self._power_on(kept["_target"])
        self._console.load(0, machine_of(kept["_console"], self._rom))

    def _power_on(self, target: Target) -> None:
        self._rom = _rom(target.game, self._rom_mode)
        self._games: dict[Target, Game] = {}
        self._go_to(target)

    def _go_to(self, target: Target) -> None:
        if target not in self._games:
            self._games[target] = Game(NativeConsole(self._rom, 1, threads=1), self._rom, target)
        self._target, self._game = target, self._games[target]
        self._console: Any = self._game.console
        self._memory = self._console.ram[0].data
