"""From power-on to where a stage or a level begins, in either game."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

from mario.base.errors import MarioError
from mario.envs.smb import ram
from mario.envs.smb.scripts import LONGEST_WAIT
from mario.envs.smb.targets import Target
from mario.levels.memory import PLAIN_ROOM, level_memory
from mario.levels.patch import game_pak
from mario.nes.console import Button, Console, press
from mario.nes.native import GamePak, NativeConsole
from mario.nes.rom import Rom, load_rom


class Starts:
    """A stage starts at the first tick of its clock.

    Every level of a game starts from one state, in which the game has just left its title screen
    and has yet to read the level. So a change of level is a change of game pak.
    """

    def __init__(self, console: Console, rom: Rom, game: str) -> None:
        """`rom` is the console's own, of that game. The other game's is the installed one."""
        self._console, self._own_pak, self._roms = console, GamePak(rom), {game: rom}
        self._stages: dict[Target, Any] = {}
        self._before_levels: dict[str, Any] = {}  # by game

    def boot(self, machine: int, target: Target) -> None:
        """Take a machine that has just been switched on to a target of the console's own game."""
        if target.level is None:
            self._choose_stage(machine, target)
        else:
            self.load(machine, target)

    def load(self, machine: int, target: Target) -> None:
        """Take a machine from anywhere to any target."""
        console, game = self._native(), target.game
        if game not in self._roms:
            self._roms[game] = load_rom(game=game)
        rom = self._roms[game]
        if target.level is None:
            if target not in self._stages:
                self._power_on(machine, GamePak(rom, label=str(target)))
                self._choose_stage(machine, target)
                self._stages[target] = console.save(machine)
            console.load(machine, self._stages[target])
        else:
            if game not in self._before_levels:
                self._power_on(machine, game_pak(rom, level_memory(PLAIN_ROOM)))
                self._leave_title_screen(machine)
                self._before_levels[game] = console.save(machine)
            console.load(machine, self._before_levels[game])
            console.insert(machine, game_pak(rom, level_memory(target.level), str(target)))

    def pak(self, machine: int) -> GamePak:
        """What a machine is playing now."""
        console = self._console
        return console.pak(machine) if isinstance(console, NativeConsole) else self._own_pak

    def rom_like(self, state: object) -> Rom:
        """The ROM in play that a save state is of, or else the console's own."""
        sha1 = getattr(state, "rom", None)
        return next((rom for rom in self._roms.values() if rom.sha1 == sha1), self._own_pak.rom)

    def _native(self) -> NativeConsole:
        if not isinstance(self._console, NativeConsole):
            raise MarioError(
                'Generated levels, levels from files and sets of stages need emulator="native": '
                "nes-py can not change a machine's cartridge."
            )
        return self._console

    def _power_on(self, machine: int, pak: GamePak) -> None:
        self._native().insert(machine, pak)
        self._native().power_on(machine)

    def _choose_stage(self, machine: int, target: Target) -> None:
        console, memory = self._console, self._console.ram[machine]

        def choose_stage() -> None:
            press(console, machine, Button.START)
            memory[ram.WORLD] = target.world - 1
            memory[ram.STAGE] = target.stage - 1
            memory[ram.AREA] = target.area - 1
            press(console, machine, Button.NONE)
            memory[ram.SCREEN_TIMER] = 0

        def tap_start() -> None:
            press(console, machine, Button.START, Button.NONE)

        tap_start()
        self._repeat(machine, choose_stage, until=lambda: ram.clock(memory) != 0)
        full_clock = ram.clock(memory)
        self._repeat(machine, tap_start, until=lambda: ram.clock(memory) < full_clock)

    def _leave_title_screen(self, machine: int) -> None:
        buttons, memory = cycle((Button.START, Button.NONE)), self._console.ram[machine]
        self._repeat(
            machine,
            lambda: press(self._console, machine, next(buttons)),
            until=lambda: memory[ram.MODE] == ram.IN_PLAY,
        )

    def _repeat(
        self, machine: int, action: Callable[[], None], until: Callable[[], object]
    ) -> None:
        for _ in range(LONGEST_WAIT):
            if until():
                return
            action()
        raise self.pak(machine).rom.unplayable("it does not behave like Super Mario Bros")
