import numpy as np
import pytest
from gymnasium import spaces
from users_tasks import IMAGE, Noise

from wrappers import PixelsAndVector, StandardActions


@pytest.mark.parametrize(
    ("space", "action", "received"),
    [
        (spaces.Box(-2.0, 2.0, (3,)), [0.5, 7, -7], [1, 2, -2]),
        (spaces.Box(0.0, 50.0, (1, 2)), [0, 3], [[25, 50]]),
        (spaces.Box(0.0, np.inf, (2,)), [-3, 3], [0, 3]),
        (spaces.Discrete(3, start=-1), 0, -1),
        (spaces.MultiDiscrete([2, 5], start=[0, 1]), [1, 4], [1, 5]),
    ],
)
def test_actions_reach_the_environment_scaled_and_clipped(space, action, received):
    env, sent = StandardActions(Noise(IMAGE, space)), np.array(action)
    env.reset()
    env.step(sent)
    assert np.array_equal(env.unwrapped.last_action, received)
    assert np.array_equal(sent, action)


def test_a_dict_is_sorted_into_pixels_and_a_vector():
    space = spaces.Dict(gear=spaces.Discrete(3), grid=spaces.Box(0, 9, (2, 2)), view=IMAGE)
    env = PixelsAndVector(Noise(space, spaces.Discrete(2)), stack=2)
    red, blue = (np.full((30, 40, 3), colour, np.uint8) for colour in ([255, 0, 0], [0, 0, 200]))
    first = env.observation({"gear": 2, "grid": np.eye(2), "view": red})
    second = env.observation({"gear": 0, "grid": np.eye(2), "view": blue})
    assert first in env.observation_space
    assert first["vector"].tolist() == [0, 0, 1, 1, 0, 0, 1]
    assert first["pixels"][9, 9].tolist() == [255, 0, 0, 255, 0, 0]
    assert second["pixels"][9, 9].tolist() == [255, 0, 0, 0, 0, 200]
    pixels = env.reset()[0]["pixels"]
    assert np.array_equal(pixels[..., :3], pixels[..., 3:])


def test_float_planes_with_channels_first_become_bytes():
    env = PixelsAndVector(Noise(spaces.Box(-1.0, 1.0, (2, 20, 20)), spaces.Discrete(2)), stack=1)
    planes = np.stack([np.full((20, 20), -1.0), np.full((20, 20), 1.0)])
    assert env.observation(planes)["pixels"][0, 0].tolist() == [0, 255]


def test_a_nested_dict_is_refused_by_name():
    nested = spaces.Dict(a=spaces.Dict(b=spaces.Discrete(2)))
    with pytest.raises(ValueError, match=r"Dict\('a': Dict\('b'"):
        PixelsAndVector(Noise(nested, spaces.Discrete(2)))
