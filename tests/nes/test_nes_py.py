"""The native core against the reference. `--frames` makes the comparison longer."""

import shutil

import numpy as np
import pytest

from mario.envs.smb import ram, views
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.targets import LOST_STAGES, STAGES
from mario.envs.smb.vector import MarioVectorEnv
from mario.nes import palette
from mario.nes.nes_py import NesPyConsole
from mario.nes.rom import load_rom

SCROLL_X = 0x73F
STACK = slice(0x1C0, 0x200)  # nes-py pushes the processor's flags with their bits reversed


def film(player, seed, frames):
    """RAM and the picture, a number a pixel, on every emulated frame; and the endings."""
    memories, pictures, endings = [], [], []

    def on_frame():
        memories.append(player.ram.copy())
        red, green, blue = np.moveaxis(player.game.console.rgb()[0], -1, 0)
        pictures.append(red.astype(np.uint16) << 8 ^ green.astype(np.uint16) << 4 ^ blue)

    player.game.on_frame = on_frame
    generator, first_frame = np.random.default_rng(seed), 0
    while len(memories) < frames:
        if len(memories) - first_frame > 200 and seed % 2:  # on to the parts that luck never sees
            player.float_on(y=100)
        else:
            buttons = ACTION_SETS["complex"][generator.choice([1, 2, 3, 3, 4, 4, 4, 4, 6, 10])]
            player.hold(buttons, generator.integers(4, 20))
        if player.end:
            endings.append((len(memories), player.end))
            player.env.reset()
            first_frame, seed = len(memories), seed + 1
    player.game.on_frame = None  # or that cycle keeps every picture in memory
    return np.array(memories), np.array(pictures), endings


def shifts_midway(ours, theirs, by):
    """Whether their row is ours up to a point, and then ours moved left by up to a tile.

    nes-py takes up a new fine scroll at once, and its tiles catch up within 8 pixels.
    """
    settled = (ours != theirs).argmax() + 8
    return by > 0 and np.array_equal(theirs[settled : 256 - by], ours[settled + by :])


@pytest.mark.parametrize("stage", [*STAGES, "game", *LOST_STAGES[::15]])
def test_memory_endings_and_pictures_agree_on_every_frame(stage, player, request):
    frames, seed = request.config.getoption("--frames"), sum(map(ord, stage))
    memory, pictures, endings = film(player(stage), seed, frames)
    their_memory, their_pictures, their_endings = film(
        player(stage, emulator="nes-py"), seed, frames
    )
    assert endings == their_endings
    assert len(set(ram.x_position(memory))) > 20
    memory[:, STACK] = their_memory[:, STACK] = 0
    assert np.array_equal(memory, their_memory)

    # nes-py shows its buffer as the frame ends, when the top rows already belong to the next
    # picture. Its beam is then at most one row further down for every 227 frames from power-on.
    restarts = [0, *(frame for frame, _ in endings)]
    for frame in range(len(pictures) - 1):
        age = frame - max(start for start in restarts if start <= frame) + 130
        ours, theirs = pictures[frame], their_pictures[frame]
        rows = (ours != theirs).any(1).nonzero()[0].tolist()
        if (
            rows and rows[-1] > age // 227
        ):  # the row in which the game set the scroll, if it was late
            row = rows.pop()
            fine_scrolls = memory[max(frame - 2, 0) : frame + 1, SCROLL_X] % 8
            assert any(shifts_midway(ours[row], theirs[row], int(by)) for by in fine_scrolls)
        if rows:
            beam = rows[-1]
            assert beam <= age // 227
            if frame + 1 not in restarts:
                assert np.array_equal(theirs[:beam], pictures[frame + 1, :beam])


@pytest.mark.parametrize("stage", ["1-1", "1-2", "2-2", "3-1", "8-4"])
@pytest.mark.parametrize("view", ["small", "centred"])
def test_small_pictures_and_rewards_are_the_same_on_both(stage, view):
    arguments = {"stage": stage, "skip": 4, "view": view, "protocol": "sticky"}
    ours, theirs = MarioVectorEnv(2, **arguments), MarioVectorEnv(2, emulator="nes-py", **arguments)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    shifted = 0
    for actions in np.random.default_rng(0).integers(1, 5, (30, 2)):
        (pictures, *rest, _), (expected, *their_rest, _) = ours.step(actions), theirs.step(actions)
        assert np.array_equal(rest, their_rest)
        for machine in (pictures != expected).any((1, 2)).nonzero()[0]:
            # Falling, Mario wraps round to the top rows, where nes-py is a picture ahead.
            top, their_top = (env.game.console.rgb()[machine, :4] for env in (ours, theirs))
            assert view == "centred"
            assert not np.array_equal(top, their_top)
            shifted += 1
    assert shifted <= 2


def test_equal_colours_have_equal_shades():
    """nes-py gives only RGB, so a shade can depend on nothing else."""
    pairs = set(zip(map(bytes, palette.RGB), views.KEYED, strict=True))
    assert len(pairs) == len({bytes(colour >> 2) for colour in palette.RGB})


def test_a_state_that_the_one_slot_has_lost_is_refused():
    console = NesPyConsole(load_rom(), 1)
    lost = console.save(0)
    console.save(0)
    with pytest.raises(ValueError, match="one save slot"):
        console.load(0, lost)


def test_a_rom_may_have_any_name(tmp_path):
    path = shutil.copy(load_rom().path, tmp_path / "マリオ é.nes")
    _, info = MarioVectorEnv(1, emulator="nes-py", rom=path).reset()
    assert info["x_pos"] == 40
