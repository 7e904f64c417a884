"""Where Mario is, as practice and search tell places apart."""

import numpy as np
from numpy.typing import NDArray

from mario.envs.course import CELL_HEIGHT, CELL_WIDTH, FOOTHOLD_SIZE
from mario.envs.smb import ram
from mario.nes.console import Bytes

_AREA_BYTES = [ram.AREA_DATA, ram.AREA_DATA + 1]
_POSITION_BYTES = [ram.X_PAGE, ram.X_IN_PAGE, ram.Y_SCREEN, ram.Y_IN_SCREEN]
_CELL_BYTES = np.array([*_AREA_BYTES, *ram.MAZE_TURNS, *_POSITION_BYTES])
_CELL_MASK = np.array([255] * 5 + [256 - CELL_WIDTH, 255, 256 - CELL_HEIGHT], np.uint8)
# Beside the position: the room, where its pipes lead, and how much of a maze has been passed.
_ROOM = [ram.AREA_TYPE, ram.AREA_DATA, ram.NEXT_AREA, *ram.MAZE_COUNTERS, ram.X_PAGE]


def places(memory: Bytes) -> NDArray[np.int64]:
    """[3, machines]: the area, the x and the cell of each machine's Mario."""
    cells = np.ascontiguousarray(memory[:, _CELL_BYTES] & _CELL_MASK)
    areas, numbers = cells.view(np.uint16)[:, 0], cells.view(np.int64)[:, 0]
    return np.array([areas, ram.x_position(memory), numbers])


def foothold(memory: memoryview, by_coins: bool) -> bytes | None:
    """One machine's cell in a search. Mario has none in mid-air, where he may already be doomed."""
    steady = memory[ram.FOOTING] == ram.ON_GROUND or memory[ram.SWIMMING]
    if not steady or memory[ram.PLAYER_STATE] != ram.IN_CONTROL:
        return None
    position = memory[ram.X_IN_PAGE] // FOOTHOLD_SIZE, memory[ram.Y_IN_SCREEN] // FOOTHOLD_SIZE
    # A hidden block shows in nothing else, and some must be struck and then stood on.
    any_coin = by_coins and memory[ram.COINS] > 0
    return bytes([*map(memory.__getitem__, _ROOM), *position, any_coin])
