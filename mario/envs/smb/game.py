"""The rules of Super Mario Bros., over either Console: the start, the cuts and the end.

The start and the cuts are gym-super-mario-bros's, frame for frame, so policies carry over.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum

import numpy as np

from mario.envs.smb import ram
from mario.envs.smb.targets import Target
from mario.nes.console import Button, Bytes, Console
from mario.nes.rom import Rom

LAST_LEVEL = (8, 4)
LONGEST_WAIT = 5000  # frames; no scene in the game is that long

# Every frame on which the rules have something to do.
WATCHED = {
    ram.PLAYER_STATE: (*ram.BUSY, ram.DEAD, ram.DYING),
    ram.Y_SCREEN: range(2, 256),
    ram.MODE: (ram.AXE_TAKEN,),
    ram.AREA_CHANGE_TIMER: range(2, 255),
}


class End(StrEnum):
    CLEAR = "clear"
    DEATH = "death"  # or leaving the stage by a warp zone
    STALL = "stall"
    TIMEOUT = "timeout"


def _repeat(action: Callable[[], None], until: Callable[[], object]) -> bool:
    """False if it gave up."""
    for _ in range(LONGEST_WAIT):
        if until():
            return True
        action()
    return False


class Game:
    """A batch of games in play, each at the target's standard start to begin with."""

    def __init__(self, console: Console, rom: Rom, target: Target, uncut: bool = False) -> None:
        """With `uncut`, a whole game's scenes take their own time, and a warp zone ends it."""
        self.console = console
        self.ram = console.ram
        self.size = len(self.ram)
        self.on_frame: Callable[[], None] | None = None  # called after every emulated frame
        self.ends: dict[int, End] = {}  # the machines whose episode is over
        # What has happened on each machine since `forget_events`.
        self.flags = np.zeros(self.size, bool)
        self.deaths = np.zeros(self.size, bool)
        self.cuts = np.zeros(self.size, bool)
        self.on_entry: Callable[[int], None] | None = None  # a game's next life or stage begins
        # In each machine's episode so far.
        self.stages_cleared, self.lives_lost = np.zeros((2, self.size), np.int64)

        self._rom = rom
        self.target, self._uncut = target, uncut and target.whole_game
        self.levels = [(target.world, target.stage)] * self.size  # where each should be
        console.watch(WATCHED)
        self._starts = [self._boot(0)]
        for machine in range(1, self.size):
            self._starts.append(self._starts[0] if console.shares_states else self._boot(machine))
            self.restart(machine)

    def restart(self, machine: int, idle_frames: int = 0) -> None:
        self.load(machine, self._starts[machine])
        self.idle(machine, idle_frames)

    def start_from(self, state: object) -> None:
        """Have `restart` go to this state, in place of the standard start."""
        self._starts = [state] * self.size

    def load(self, machine: int, state: object) -> None:
        """Begin an episode from a Console's state, which may be of any stage."""
        self.console.load(machine, state)
        self.ends.pop(machine, None)
        self.levels[machine] = ram.level(self.ram[machine])
        self.stages_cleared[machine] = self.lives_lost[machine] = 0

    def respawn(self, machine: int, power: str, settling_frames: int) -> None:
        """Have the game set the stage up anew, at its halfway point if Mario is past that.

        It does so twice, with some idle frames between. None of this is filmed.
        """
        memory, on_frame, self.on_frame = self.ram[machine], self.on_frame, None
        for idle_frames in (settling_frames, 2):  # the picture is up to 2 frames behind RAM
            memory[ram.LIVES] += 1
            self._skip_death(machine)
            _repeat(lambda: self.idle(machine, 1), lambda: memory[ram.PLAYER_STATE] != ram.DEAD)
            memory[ram.POWER], memory[ram.IS_SMALL] = ram.POWERS.index(power), power == "small"
            self.skip_scenes(machine)
            self.idle(machine, idle_frames)
        self.on_frame, self.cuts[machine] = on_frame, False

    def forget_events(self) -> None:
        self.flags[:] = self.deaths[:] = self.cuts[:] = False

    def play(self, buttons: Bytes) -> None:
        """Play `buttons[machine, frame]`. A machine stops on the frame that ends its episode."""
        frames = buttons.shape[1]
        played = np.zeros(self.size, np.int32)
        while True:
            for machine in self.ends:
                played[machine] = frames
            stopped = self._run(buttons, played)
            if not stopped:
                return
            for machine in stopped:
                if end := self._judge(machine):
                    self.ends[machine] = end

    def idle(self, machine: int, frames: int) -> None:
        """Let one machine run with no button held and no rule applied."""
        self._press(machine, *[Button.NONE] * frames)

    def _judge(self, machine: int) -> End | None:
        memory, whole_game = self.ram[machine], self.target.whole_game
        cleared = bool(ram.cleared(memory))
        died = not cleared and bool(ram.dying(memory))
        if cleared:
            self.flags[machine] = True
            self.stages_cleared[machine] += 1
            if not whole_game or ram.level(memory) == LAST_LEVEL:
                return End.CLEAR
            self.skip_rescue(machine)
        elif died:
            self.deaths[machine] = True
            self.lives_lost[machine] += 1
            if not whole_game or memory[ram.LIVES] in (0, ram.NO_LIVES):
                return End.DEATH if ram.clock(memory) else End.TIMEOUT
            self._skip_death(machine)
        if (self._uncut or not whole_game) and not cleared and self._warped(machine):
            return End.DEATH
        if not self.skip_scenes(machine):
            return End.STALL
        if cleared or died:
            self.levels[machine] = ram.level(memory)
            if self.on_entry:
                self.on_entry(machine)
        return None

    def _warped(self, machine: int) -> bool:
        return ram.level(self.ram[machine]) != self.levels[machine]

    def _skip_death(self, machine: int) -> None:
        memory = self.ram[machine]
        if self._uncut:
            _repeat(lambda: self.idle(machine, 1), lambda: memory[ram.PLAYER_STATE] in ram.BUSY)
        elif memory[ram.PLAYER_STATE] != ram.DEAD:
            memory[ram.PLAYER_STATE] = ram.DEAD
            self.idle(machine, 1)

    def skip_rescue(self, machine: int) -> None:
        memory = self.ram[machine]
        if memory[ram.MODE] == ram.AXE_TAKEN:
            clock = ram.clock(memory)
            _repeat(lambda: self.idle(machine, 1), until=lambda: ram.clock(memory) != clock)

    def skip_scenes(self, machine: int) -> bool:
        """Hurry through pipes, title cards and whatever else ignores the pad.

        False if the game has locked up, as it does when a pole is touched at the screen's edge.
        """
        memory = self.ram[machine]
        if 1 < memory[ram.AREA_CHANGE_TIMER] < 255 and not self._uncut:
            memory[ram.AREA_CHANGE_TIMER] = 1

        def hurry() -> None:
            self.cuts[machine] = True
            if not self._uncut:
                memory[ram.SCREEN_TIMER] = 0
            self.idle(machine, 1)

        return _repeat(
            hurry,
            until=lambda: (
                memory[ram.PLAYER_STATE] not in ram.BUSY and memory[ram.MODE] != ram.AXE_TAKEN
            ),
        )

    def _boot(self, machine: int) -> object:
        """From power-on to the first tick of the stage's clock. Returns that state."""
        memory, target = self.ram[machine], self.target

        def choose_stage() -> None:
            self._press(machine, Button.START)
            memory[ram.WORLD] = target.world - 1
            memory[ram.STAGE] = target.stage - 1
            memory[ram.AREA] = target.area - 1
            self._press(machine, Button.NONE)
            memory[ram.SCREEN_TIMER] = 0

        def tap_start() -> None:
            self._press(machine, Button.START, Button.NONE)

        tap_start()
        chosen = _repeat(choose_stage, until=lambda: ram.clock(memory) != 0)
        full_clock = ram.clock(memory)
        if not (chosen and _repeat(tap_start, until=lambda: ram.clock(memory) < full_clock)):
            raise self._rom.unplayable("it does not behave like Super Mario Bros")
        return self.console.save(machine)

    def _press(self, machine: int, *frames: int) -> None:
        buttons = np.zeros((self.size, len(frames)), np.uint8)
        buttons[machine] = frames
        played = np.full(self.size, len(frames), np.int32)
        played[machine] = 0
        while played[machine] < len(frames):
            self._run(buttons, played)

    def _run(self, buttons: Bytes, played: np.ndarray) -> Sequence[int]:
        if self.on_frame is None:
            return self.console.run(buttons, played)
        stopped: Sequence[int] = ()
        while not stopped and played.min() < buttons.shape[1]:
            stopped = self.console.run(buttons[:, : played.min() + 1], played)
            self.on_frame()
        return stopped
