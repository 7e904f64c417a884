"""The rules of Super Mario Bros., over either Console: the start, the cuts and the end.

The start and the cuts are gym-super-mario-bros's, frame for frame, so policies carry over.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from mario.envs.course import End
from mario.envs.smb import places, ram, scripts
from mario.envs.smb.starts import Starts
from mario.envs.smb.targets import Target
from mario.nes.console import Button, Bytes, Console, Script, press
from mario.nes.rom import Rom

LAST_STAGE = (8, 4)

# Every frame on which the rules have something to do.
WATCHED = {
    ram.PLAYER_STATE: (*ram.BUSY, ram.DEAD, ram.DYING),
    ram.Y_SCREEN: range(2, 256),
    ram.MODE: (ram.AXE_TAKEN,),
    ram.AREA_CHANGE_TIMER: range(2, 255),
}


class Game:
    """A batch of games in play, each at the target's standard start to begin with."""

    forward = Button.RIGHT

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
        # Called with the machines on which a whole game's next life or stage begins.
        self.on_entry: Callable[[list[int]], None] | None = None
        # In each machine's episode so far.
        self.stages_cleared, self.lives_lost = np.zeros((2, self.size), np.int64)

        self.target, self._uncut = target, uncut and target.whole_game
        self.stages = [(target.world, target.stage)] * self.size  # where each should be
        self.starts = Starts(console, rom, target.game)
        self._memories = [memory.data for memory in self.ram]  # quicker to index than NumPy
        console.watch(WATCHED)
        self._restarts = [self._boot(0)]
        for machine in range(1, self.size):
            shared = console.shares_states
            self._restarts.append(self._restarts[0] if shared else self._boot(machine))
        for machine in range(self.size):
            self.restart(machine)

    def restart(self, machine: int) -> None:
        self.load(machine, self._restarts[machine])

    def start_from(self, state: object) -> None:
        """Have `restart` go to this state, in place of the standard start."""
        self._restarts = [state] * self.size

    def load(self, machine: int, state: object) -> None:
        """Begin an episode from a Console's state, which may be of any stage or level."""
        self.console.load(machine, state)
        self._forget_episode(machine)

    def go_to(self, machine: int, target: Target) -> None:
        """Begin an episode of any stage or level. `set_up` must follow."""
        if target.level is None and target == self.target:
            self.restart(machine)
        else:
            self.starts.load(machine, target)
            self._forget_episode(machine)

    def set_up(self, powers: Mapping[int, str | None]) -> None:
        """Have the game begin a life with that power on each machine. None of this is filmed.

        With no power, a stage stays at its standard start, and a level has small Mario.
        """
        chosen = {}
        for machine, power in powers.items():
            memory = self._memories[machine]
            if memory[ram.MODE_TASK] == ram.LOADING_AREA:
                chosen[machine] = scripts.entering(power or "small")
            elif power is not None:
                chosen[machine] = scripts.respawning(power, memory[ram.LIVES])
        if chosen:
            self.console.perform(chosen)
        for machine in chosen:
            self.stages[machine], self.cuts[machine] = ram.level(self.ram[machine]), False

    def forget_events(self) -> None:
        self.flags[:] = self.deaths[:] = self.cuts[:] = False

    def play(self, buttons: Bytes) -> None:
        """Play `buttons[machine, frame]`. A machine stops on the frame that ends its episode."""
        frames = buttons.shape[1]
        played = np.zeros(self.size, np.int32)
        for machine in self.ends:
            played[machine] = frames
        while stopped := self._run(buttons, played):
            self._judge(stopped)
            if self.on_frame is None and all(machine in self.ends for machine in stopped):
                return  # every other machine has played all its frames
            played[list(self.ends)] = frames

    def places(self) -> np.ndarray:
        return places.places(self.ram)

    def foothold(self, machine: int, finer: bool) -> bytes | None:
        return places.foothold(self._memories[machine], by_coins=finer)

    def idle(self, machine: int, frames: int) -> None:
        """Let one machine run with no button held and no rule applied."""
        self.idle_each({machine: frames})

    def idle_each(self, frames: Mapping[int, int]) -> None:
        self._perform({machine: scripts.idling(count) for machine, count in frames.items()})

    def skip_rescue(self, machine: int) -> None:
        if self._memories[machine][ram.MODE] == ram.AXE_TAKEN:
            self._perform({machine: self._rescue(machine)})

    def skip_scenes(self, machine: int) -> bool:
        """Hurry through pipes, title cards and whatever else ignores the pad.

        False if the game has locked up, as it does when a pole is touched at the screen's edge.
        """
        self._skip_scenes([machine])
        return not ram.in_a_scene(self._memories[machine])

    def _judge(self, stopped: Sequence[int]) -> None:
        """End the episodes that are over, and take the others on to where the pad works again."""
        whole_game = self.target.whole_game
        cleared = [machine for machine in stopped if ram.cleared(self._memories[machine])]
        others = [machine for machine in stopped if machine not in cleared]
        died = [machine for machine in others if ram.dying(self._memories[machine])]
        for machine in cleared:
            self._count_clear(machine)
        for machine in died:
            self._count_death(machine)
        if not self._going_on(stopped):
            return

        self._perform(self._endings(self._going_on(cleared), self._going_on(died)))
        if self._uncut or not whole_game:
            for machine in self._going_on(others):
                if ram.level(self.ram[machine]) != self.stages[machine]:  # a warp zone
                    self.ends[machine] = End.DEATH
        self._skip_scenes(self._going_on(stopped))
        for machine in self._going_on(stopped):
            if ram.in_a_scene(self._memories[machine]):
                self.ends[machine] = End.STALL

        entered = self._going_on(cleared + died)
        for machine in entered:
            self.stages[machine] = ram.level(self.ram[machine])
        if entered and self.on_entry:
            self.on_entry(entered)

    def _going_on(self, machines: Iterable[int]) -> list[int]:
        return [machine for machine in machines if machine not in self.ends]

    def _count_clear(self, machine: int) -> None:
        self.flags[machine] = True
        self.stages_cleared[machine] += 1
        if not self.target.whole_game or ram.level(self.ram[machine]) == LAST_STAGE:
            self.ends[machine] = End.CLEAR

    def _count_death(self, machine: int) -> None:
        memory = self._memories[machine]
        self.deaths[machine] = True
        self.lives_lost[machine] += 1
        if not self.target.whole_game or memory[ram.LIVES] in (0, ram.NO_LIVES):
            self.ends[machine] = End.DEATH if any(ram.clock_digits(memory)) else End.TIMEOUT

    def _endings(self, cleared: list[int], died: list[int]) -> dict[int, Script]:
        """In a whole game, what takes each machine past its rescue or its death."""
        endings = {}
        for machine in cleared:
            if self._memories[machine][ram.MODE] == ram.AXE_TAKEN:
                endings[machine] = self._rescue(machine)
        for machine in died:
            if self._uncut:
                endings[machine] = scripts.DEATH
            elif self._memories[machine][ram.PLAYER_STATE] != ram.DEAD:
                endings[machine] = scripts.CUT_DEATH
        return endings

    def _rescue(self, machine: int) -> Script:
        return scripts.rescue(*ram.clock_digits(self._memories[machine]))

    def _skip_scenes(self, machines: list[int]) -> None:
        scenes = {}
        for machine in machines:
            memory = self._memories[machine]
            if 1 < memory[ram.AREA_CHANGE_TIMER] < 255 and not self._uncut:
                memory[ram.AREA_CHANGE_TIMER] = 1
            if ram.in_a_scene(memory):
                self.cuts[machine] = True
                scenes[machine] = scripts.SCENES if self._uncut else scripts.CUT_SCENES
        self._perform(scenes)

    def _boot(self, machine: int) -> object:
        self.starts.boot(machine, self.target)
        self.set_up({machine: None})
        return self.console.save(machine)

    def _forget_episode(self, machine: int) -> None:
        self.ends.pop(machine, None)
        self.stages[machine] = ram.level(self.ram[machine])
        self.stages_cleared[machine] = self.lives_lost[machine] = 0

    def _perform(self, chosen: Mapping[int, Script]) -> None:
        if self.on_frame is not None:
            for machine, script in chosen.items():
                script.follow(self.ram[machine], partial(self._film_idle_frame, machine))
        elif chosen:
            self.console.perform(chosen)

    def _film_idle_frame(self, machine: int) -> None:
        assert self.on_frame is not None
        press(self.console, machine, Button.NONE)
        self.on_frame()

    def _run(self, buttons: Bytes, played: np.ndarray) -> Sequence[int]:
        if self.on_frame is None:
            return self.console.run(buttons, played)
        stopped: Sequence[int] = ()
        while not stopped and played.min() < buttons.shape[1]:
            stopped = self.console.run(buttons[:, : played.min() + 1], played)
            self.on_frame()
        return stopped
