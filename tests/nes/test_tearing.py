import numpy as np

from mario.nes.native import NativeConsole
from mario.nes.rom import load_rom
from mario.nes.tearing import Untorn

FRAMES_A_LINE = 227


def test_pictures_come_out_whole_as_the_tear_goes_down_the_screen():
    """The title's demonstration plays by itself. The native core can tear as nes-py does."""
    console, whole, wrong, torn = NativeConsole(load_rom(), 1, 1), Untorn.at_power_on(), [], []
    for frame in range(64 * FRAMES_A_LINE):
        console.run(np.zeros((1, 1), np.uint8), np.zeros(1, np.int32))
        whole = whole.after(console.rgb(torn=True)[0])
        if frame % 40 == 0:
            (right,) = console.rgb()
            torn.append((whole.buffer != right).any(-1).sum())
            wrong.append((whole.picture != right).any(-1).sum())
    assert np.sum(np.greater(torn, 100)) > 5
    assert max(wrong) < 32
