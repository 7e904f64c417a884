import numpy as np
import pytest

from mario.envs.smb import ram, views
from mario.envs.smb.targets import STAGES
from mario.envs.smb.vector import EMULATORS, MarioVectorEnv
from mario.envs.smb.views import AROUND_MARIO
from mario.nes.console import Window
from mario.nes.nes_py import _centre, _cut_out, _shaded, _shrunk

checkpoint = pytest.importorskip("mario.agent.checkpoint", reason="the shipped routes need torch")
route_of = pytest.importorskip("mario.recipes.guidance").route_of

X_AS_DRAWN = 0x3AD


def along_the_route(stage, shipped):
    stored = checkpoint.read(shipped.with_name(f"mario_{stage.replace('-', '_')}.pt"))
    env = MarioVectorEnv(1, stage=stage, actions=stored.settings.env.actions, skip=4, view="small")
    env.reset()
    for step, action in enumerate(route_of(stored)[:-1]):
        env.step([action])
        if step % 8 == 0:
            yield env.game.console


@pytest.mark.parametrize("stage", STAGES)
def test_marios_shade_is_on_mario_and_on_nothing_else(stage, shipped):
    found = []
    for console in along_the_route(stage, shipped):
        lines, columns = (_shaded(console.rgb(), views.KEYED)[0] == AROUND_MARIO.shade).nonzero()
        found.append(len(lines) > 0)
        # The picture is a frame or two behind RAM, and his box is 16 by 32.
        assert all(abs(columns - 8 - int(console.ram[0, X_AS_DRAWN])) < 20)
        assert all(abs((lines - 16 - int(console.ram[0, ram.Y_AS_DRAWN]) + 128) % 256 - 128) < 32)
    assert np.mean(found) > 0.8


@pytest.mark.parametrize("stage", ["1-1", "2-2", "4-2", "6-3", "8-4"])
def test_any_window_is_the_same_as_one_cut_from_the_whole_picture(stage, shipped):
    generator = np.random.default_rng(STAGES.index(stage))
    for console in along_the_route(stage, shipped):
        shaded = _shaded(console.rgb(), views.KEYED)[0]
        windows = [AROUND_MARIO]
        for shade in [*np.unique(shaded).tolist(), 1]:  # nothing has the last
            width, height = (4 * generator.integers(1, [65, 61])).tolist()
            left, above, top = generator.integers([width, height, 100]).tolist()
            windows.append(Window(shade, left, above, width, height, top))
        for window in windows:
            expected = _shrunk(_cut_out(shaded, window, _centre(shaded, window.shade))[None])
            assert np.array_equal(console.window(views.KEYED, window), expected), window


@pytest.mark.parametrize(
    "change", [{"width": 260}, {"height": 244}, {"left": -1}, {"above": 240}, {"top": 241}]
)
def test_a_window_that_would_reach_out_of_bounds_is_refused(change):
    with pytest.raises(ValueError, match="a window"):
        MarioVectorEnv(1).game.console.window(views.KEYED, AROUND_MARIO._replace(**change))


@pytest.mark.parametrize("stage", ["1-2", "2-2", "6-3"])
def test_the_colour_view_is_the_same_on_both_emulators(stage):
    ours, theirs = (
        MarioVectorEnv(stage=stage, view="colour", skip=4, emulator=each) for each in EMULATORS
    )
    ours.reset(seed=0), theirs.reset(seed=0)
    for action in [3, 3, 3, 4, 4, 4] * 3:
        seen = ours.step([action])[0]
        assert np.array_equal(seen, theirs.step([action])[0])
    assert seen.shape == (1, 48, 48, 4)


def test_the_colour_view_has_a_clear_sky_and_opaque_ground():
    seen = MarioVectorEnv(view="colour").reset(seed=0)[0][0]
    assert not seen[:4].any()
    red, green, blue, opacity = seen[25:30, 4:].mean((0, 1))
    assert opacity == 240
    assert red > green > blue
