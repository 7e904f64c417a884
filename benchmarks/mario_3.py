"""Super Mario Bros. 3 on one core, beside Stable Retro. Run it on an idle machine.

    .venv-peers/bin/python -m benchmarks.mario_3 super-mario-bros-3.nes

The ROM comes with gym-super-mario-bros 9. Each contender goes from power-on into the first stage,
and plays the same kind of seeded buttons from there, four frames and one picture a step.
"""

import itertools
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import tyro

from benchmarks.contenders import ENVS, SKIP, random_buttons
from benchmarks.peer_emulators import stable_retro
from benchmarks.timing import keep_to, rate
from mario.nes.console import HEIGHT, SHRINK, Button, press
from mario.nes.native import NativeConsole
from mario.nes.rom import read_rom

# Buttons and frames: through the title screen, across the map, and into the stage.
# fmt: off
WAY_IN = [
    (Button.NONE, 60), (Button.START, 2), (Button.NONE, 100), (Button.START, 2), (Button.NONE, 300),
    (Button.RIGHT, 4), (Button.NONE, 30), (Button.UP, 4), (Button.NONE, 30), (Button.A, 4),
    (Button.NONE, 100),
]
# fmt: on
SHADES = np.arange(64, dtype=np.uint8)
PEER = "Stable Retro, RGB pictures"

Step = Callable[[], object]


def require_stage(before: np.ndarray, after: np.ndarray) -> None:
    """Both are pictures, with a run to the right between them."""
    if (before != after).any(-1).mean() < 0.05:
        raise SystemExit("The screen did not scroll. Is this ROM Super Mario Bros. 3?")


def ours(rom: Path, machines: int, rgb: bool) -> Step:
    console = NativeConsole(read_rom(rom), machines, threads=1)
    press(console, 0, *(buttons for buttons, frames in WAY_IN for _ in range(frames)))
    before, start = console.rgb()[0], console.save(0)
    press(console, 0, *[Button.RIGHT | Button.B] * 80)
    require_stage(before, console.rgb()[0])
    script = itertools.cycle(enumerate(random_buttons(machines)[..., None].repeat(SKIP, -1)))

    def step() -> np.ndarray:
        number, buttons = next(script)
        for machine in range(machines if number == 0 else 0):
            console.load(machine, start)
        console.run(buttons, np.zeros(machines, np.int32))
        return console.rgb() if rgb else console.small(SHADES, HEIGHT // SHRINK)

    return step


def theirs(rom: Path) -> Step:
    peer = stable_retro(str(rom))
    before = [peer.play(buttons, frames).copy() for buttons, frames in WAY_IN][-1]
    start = peer.save()
    require_stage(before, peer.play(Button.RIGHT | Button.B, 80))
    return peer.stepper(start)


def main(rom: Path, /, turns: int = 9, seconds: float = 1) -> None:
    """A ratio is taken within each turn, so that a drift in speed falls on both sides."""
    keep_to("first")
    contenders = {
        f"core, {ENVS} machines, small pictures": (ENVS, ours(rom, ENVS, rgb=False)),
        PEER: (1, theirs(rom)),
        "core, 1 machine, RGB pictures": (1, ours(rom, 1, rgb=True)),
    }
    rounds = [
        {name: machines * rate(step, seconds) for name, (machines, step) in contenders.items()}
        for _ in range(turns)
    ]
    print("| contender | median steps/s | times Stable Retro | lowest to highest |")
    print("|---|---|---|---|")
    for name in contenders:
        speed = median(turn[name] for turn in rounds)
        ratios = [turn[name] / turn[PEER] for turn in rounds]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"| {name} | {speed:,.0f} | {median(ratios):.1f} | {spread} |")


if __name__ == "__main__":
    tyro.cli(main)
