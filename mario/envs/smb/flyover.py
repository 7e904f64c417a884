"""A whole stage or level as the game shows it, found by carrying Mario above the screen."""

from dataclasses import dataclass

import numpy as np

from mario.envs.smb import ram
from mario.envs.smb.game import Game
from mario.envs.smb.targets import Target
from mario.envs.smb.tiles import SIDE, TOP
from mario.levels.level import (
    IS_BLOCK,
    MOST_COLUMNS,
    ROWS,
    SCREEN_COLUMNS,
    Area,
    Block,
    Kind,
    Level,
    Thing,
)
from mario.nes.console import HEIGHT, WIDTH, Button, Bytes, press
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom

X_SPEED, Y_SPEED, FREEZE_TIMER, PLANT_HIGHEST_Y = 0x0057, 0x009F, 0x0747, 0x0417
STRIDE_FRAMES, REST_FRAMES = 36, 4  # of flight between pictures, and for a picture to catch up
MARGIN = 32  # pixels at the screen's right edge, where a sprite may be cut off
AFTER_POLE = 13  # columns. The game's ground goes on for ever

# The game's blocks that a Level lacks: pipes that lead somewhere, and bricks with a vine.
_NEAREST = np.where(IS_BLOCK, np.arange(256), Block.STAIR).astype(np.uint8)
_NEAREST[[0x10, 0x11]] = Block.PIPE_TOP_LEFT, Block.PIPE_TOP_RIGHT
_NEAREST[[0x56, 0x5B]] = Block.BRICK, Block.PLAIN_BRICK
_KINDS = {kind.value: kind for kind in Kind}


@dataclass(frozen=True)
class Flyover:
    picture: Bytes  # [208, width, 3], without the status bar
    level: Level  # the blocks that Mario can touch, and the things. It has no scenery or palette


def fly_over(target: Target, rom: Rom) -> Flyover:
    """Enemies stand still meanwhile, each where it begins. Pipes are not entered."""
    flight = _Flight(target, rom)
    start = ram.x_of(flight.memory) // SIDE, flight.row_of(0, down=SIDE)
    area = Area(flight.memory[ram.AREA_TYPE])
    while flight.look():
        flight.move_on()
    width = min(flight.seen // SIDE, flight.last_column)
    things = [thing for thing in flight.things if thing.column < width]
    level = Level(flight.blocks[:, :width], things, area, start=start)
    return Flyover(flight.picture[:, : width * SIDE], level)


class _Flight:
    def __init__(self, target: Target, rom: Rom) -> None:
        self.console = Game(NativeConsole(rom, 1, threads=1), rom, target).console
        self.memory = self.console.ram[0]
        columns = MOST_COLUMNS + 2 * SCREEN_COLUMNS
        self.picture = np.zeros((HEIGHT - TOP, columns * SIDE, 3), np.uint8)
        self.blocks = np.zeros((ROWS, columns), np.uint8)
        self.things: dict[Thing, None] = {}
        self.seen = 0  # pixels
        self.last_column = target.level.width if target.level else MOST_COLUMNS
        self.endless = target.level is None

    def row_of(self, actor: int, down: int = SIDE // 2) -> int:
        """Mario is actor 0, and the things in the slots follow him."""
        y = int(self.memory[ram.Y_IN_SCREEN + actor])
        return min(max((y + down - TOP) // SIDE, 0), ROWS - 1)

    def look(self) -> bool:
        """Keep what is on the screen. False once there is nothing more to see."""
        left = ram.scroll(self.memory)
        if left + WIDTH <= self.seen:
            return False
        first, self.seen = max(self.seen - MARGIN, 0), left + WIDTH
        self.picture[:, first : self.seen] = self.console.rgb()[0, TOP:, first - left :]
        pages = self.memory[ram.BLOCKS :][: 2 * ROWS * SCREEN_COLUMNS].reshape(2, ROWS, -1)
        columns = np.arange(first // SIDE, self.seen // SIDE)
        self.blocks[:, columns] = _NEAREST[np.hstack(list(pages)).take(columns, 1, mode="wrap")]
        if self.endless:
            for column in columns[(self.blocks[:, columns] == Block.POLE).any(0)]:
                self.last_column = min(self.last_column, int(column) + AFTER_POLE)
        return self.seen < self.last_column * SIDE

    def move_on(self) -> None:
        memory = self.memory
        for frame in range(STRIDE_FRAMES + REST_FRAMES):
            flying = frame < STRIDE_FRAMES
            memory[[ram.Y_SCREEN, ram.Y_IN_SCREEN, Y_SPEED]] = 0, 0x80, 0
            memory[[X_SPEED, FREEZE_TIMER]] = 0x30 if flying else 0, 0xFF
            memory[ram.MAZE_COUNTERS[0]] = 0  # so that no maze sends him back
            press(self.console, 0, Button.RIGHT | Button.B if flying else Button.NONE)
            self._note_things()

    def _note_things(self) -> None:
        memory = self.memory
        for slot in np.flatnonzero(memory[ram.ACTOR_PRESENT :][: ram.ACTOR_SLOTS] == 1).tolist():
            if (kind := _KINDS.get(memory[ram.ACTOR_KIND + slot])) is None:
                continue
            x = 256 * int(memory[ram.X_PAGE + 1 + slot]) + int(memory[ram.X_IN_PAGE + 1 + slot])
            row = self.row_of(1 + slot)
            if kind is Kind.PIRANHA:  # it is brought out of its pipe, to be seen
                memory[ram.Y_IN_SCREEN + 1 + slot] = memory[PLANT_HIGHEST_Y + slot]
                row = self.row_of(1 + slot, down=2 * SIDE)
            self.things[Thing(kind, x // SIDE, row)] = None
            if kind < Kind.FLAME_FRENZY and x + SIDE < self.seen - MARGIN:
                memory[ram.ACTOR_PRESENT + slot] = 0  # its slot is free for the next
