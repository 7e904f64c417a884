"""Other NES emulators on the same buttons. Their RGB picture is taken as the observation."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tyro

from benchmarks.contenders import SKIP, random_buttons
from benchmarks.timing import keep_to, rate, report
from mario.nes.console import Button
from mario.nes.rom import load_rom


@dataclass(frozen=True)
class Peer:
    play: Callable[[int, int], np.ndarray]  # buttons and frames, to the last picture
    save: Callable[[], Any]
    load: Callable[[Any], object]

    def stepper(self, start: Any) -> Callable[[], np.ndarray]:
        """Each call plays a step of the benchmarks' buttons, over and over from a saved state."""
        script = itertools.cycle(enumerate(random_buttons(1)[:, 0].tolist()))

        def step() -> np.ndarray:
            number, buttons = next(script)
            if number == 0:
                self.load(start)
            return self.play(buttons, SKIP)

        return step


def stable_retro(rom: str) -> Peer:
    from stable_retro import RetroEmulator

    nes = RetroEmulator(rom)
    order = ["B", "NONE", "SELECT", "START", "UP", "DOWN", "LEFT", "RIGHT", "A"]
    masks = [
        np.array([bool(byte & Button[name]) for name in order], np.uint8) for byte in range(256)
    ]

    def play(buttons: int, frames: int) -> np.ndarray:
        nes.set_button_mask(masks[buttons], 0)
        for _ in range(frames):
            nes.step()
        return nes.get_screen()

    return Peer(play, nes.get_state, nes.set_state)


def cynes(rom: str) -> Peer:
    from cynes import NES

    nes = NES(rom)

    def play(buttons: int, frames: int) -> np.ndarray:
        nes.controller = int(f"{buttons:08b}"[::-1], 2)
        return nes.step(frames)

    return Peer(play, nes.save, nes.load)


def main(name: str) -> None:
    keep_to("first")
    peer = {"stable-retro": stable_retro, "cynes": cynes}[name](str(load_rom().path))
    peer.play(Button.NONE, 60)
    peer.play(Button.START, 2)
    before, start = peer.play(Button.NONE, 250).copy(), peer.save()
    moved = (peer.play(Button.RIGHT, 100) != before).any(-1).mean()
    assert moved > 0.05, "the screen did not scroll, so the game has not started"
    report(rate(peer.stepper(start)))


if __name__ == "__main__":
    tyro.cli(main)
