"""Whether a game keeps the same RAM here as in Stable Retro, from one state and its buttons."""

from itertools import groupby
from pathlib import Path

import numpy as np
import tyro
from stable_retro import RetroEmulator
from stable_retro.data import GameData
from tyro.conf import Positional

from mario.envs.nes import loading
from mario.envs.nes.description import PLAYING_ACTIONS
from mario.nes import fceumm
from mario.nes.console import Button, press
from mario.nes.native import NativeConsole
from mario.nes.ram_changes import ADDRESSES
from mario.nes.rom import read_rom

ITS_BUTTONS = ["B", "NONE", "SELECT", "START", "UP", "DOWN", "LEFT", "RIGHT", "A"]
MASKS = np.array([[bool(byte & Button[name]) for name in ITS_BUTTONS] for byte in range(256)], "u1")
# For a game that has no shipped file: Start and A in turn get through most menus.
ANY_OPENING = b"".join(bytes(100) + bytes([held] * 2) for held in [Button.START] + [Button.A] * 5)
STACK = slice(0x100, 0x200)
IDLE_SHARE = 0.02  # an instruction at which more frames than this end is in a waiting loop


def main(roms: Positional[list[Path]], frames: int = 10_000, seed: int = 0) -> None:
    """Stable Retro plays into the game and saves a state, which we load. RAM is then compared."""
    print("| game | mapper | bytes that change | frames alike | but for the stack ", end="")
    print("| other frames while idle | most in a row | alike at the end |\n" + "|---" * 8 + "|")
    for path in roms:
        ours, theirs, idle = both(path, random_play(frames, seed))
        differ = ours != theirs
        exactly = ~differ.any(1)
        differ[:, STACK] = False
        other = differ.any(1)
        in_a_row = max((len(list(run)) for apart, run in groupby(other) if apart), default=0)
        counts = [(theirs != theirs[0]).any(0), exactly, ~other, other & idle]
        cells = [path.stem, read_rom(path).mapper, *(f"{each.sum():,}" for each in counts)]
        cells += [in_a_row, "no" if other[-1] else "yes"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def random_play(frames: int, seed: int) -> bytes:
    """Mostly to the right. Start is pressed twice now and then: a pause, or else a new game."""
    generator, actions = np.random.default_rng(seed), np.array(PLAYING_ACTIONS, np.uint8)
    weights = np.where(actions & Button.RIGHT, 4, 1)
    drawn = generator.choice(actions, frames, p=weights / weights.sum())
    buttons = drawn.repeat(generator.integers(1, 24, frames))[:frames]
    buttons[500::600] = buttons[560::600] = Button.START
    return buttons.tobytes()


def both(path: Path, buttons: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Our RAM and Stable Retro's, as [frames, addresses], and the frames that ended in idling."""
    rom, peer, data = read_rom(path), RetroEmulator(str(path)), GameData()
    peer.configure_data(data)

    def play(held: int) -> None:
        peer.set_button_mask(MASKS[held], 0)
        peer.step()

    for held in loading.describe(loading.usual_game(path)).opening or ANY_OPENING:
        play(held)
    console = NativeConsole(rom, 1)
    console.load(0, fceumm.read_state(peer.get_state(), rom))
    ours, theirs = np.zeros((2, len(buttons), len(ADDRESSES)), np.uint8)
    counters = np.zeros(len(buttons), np.int64)
    for frame, held in enumerate(buttons):
        play(held)
        press(console, 0, held)
        blocks = data.memory.blocks
        memory = b"".join(blocks[start] for start in sorted(blocks))
        theirs[frame, : len(memory)] = np.frombuffer(memory, np.uint8)
        ours[frame] = console.gather(ADDRESSES)[0]
        counters[frame] = fceumm.chunks_of(peer.get_state()).number("PC", 2)
    visits = np.bincount(counters)
    return ours, theirs, visits[counters] > IDLE_SHARE * len(buttons)


if __name__ == "__main__":
    tyro.cli(main)
