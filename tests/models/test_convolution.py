"""The convolution, on the core and in torch, against torch's in float64."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.nn import functional

from mario import _core
from mario.models.convolution import Convolution
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings


def by_the_book(maps, weight, bias, stride):
    sums = functional.conv2d(maps.permute(0, 3, 1, 2), weight.double(), bias.double(), stride)
    return sums.permute(0, 2, 3, 1).relu()


def with_gradients(outputs, *sources):
    grad_output = torch.arange(outputs.numel()).view(outputs.shape).sin().to(outputs.dtype)
    wanted = [each for each in sources if each.requires_grad]
    return [outputs.float(), *torch.autograd.grad(outputs, wanted, grad_output)]


@pytest.mark.parametrize("batch", [1, 9])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize(
    ("depth", "channels", "kernel", "stride", "native"),
    [
        (4, 16, 4, 4, True),
        (16, 32, 3, 2, True),
        (12, 56, 2, 3, True),  # a gap between patches, and every width of tile
        (1, 8, 8, 1, True),
        (8, 24, 21, 50, True),
        (3, 8, 4, 4, False),
        (4, 5, 4, 2, False),
        (32, 8, 4, 1, False),  # too many patches
    ],
)
def test_the_convolution_and_its_gradients_are_torchs(
    batch, centred, dtype, depth, channels, kernel, stride, native
):
    torch.manual_seed(0)
    layer = Convolution(depth, channels, kernel, stride)
    maps = torch.randint(256, (batch, 26, 21, depth)).to(dtype).transpose(1, 2)
    maps.requires_grad_(dtype.is_floating_point)
    mean = 255 * torch.rand(maps.shape[1:]) if centred else None
    levels = (maps.double() - (mean if centred else 0)) / 200
    exact = by_the_book(levels, layer.weight, layer.bias, stride)

    outputs = layer(maps, mean, 200)
    assert (outputs.grad_fn.name() == "_ConvolveBackward") == native
    with torch.inference_mode():
        assert torch.equal(layer(maps, mean, 200), outputs)
    found, expected = (with_gradients(each, maps, *layer.parameters()) for each in (outputs, exact))
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)


def test_the_convolution_gives_the_same_on_any_threads():
    layer, maps = Convolution(8, 16, 3, 2), torch.randn(30, 9, 9, 8, requires_grad=True)
    before, found = torch.get_num_threads(), []
    for threads in 1, 2, 5:
        torch.set_num_threads(threads)
        found.append(with_gradients(layer(maps, None, 1), maps, *layer.parameters()))
    torch.set_num_threads(before)
    torch.testing.assert_close(found[1:], [found[0]] * 2, atol=0, rtol=0)


@pytest.mark.parametrize("normalise", [False, True])
def test_a_policy_scales_its_pixels_once_before_the_first_layer(normalise):
    torch.manual_seed(0)
    space = spaces.Dict(pixels=spaces.Box(0, 255, (20, 20, 4), np.uint8))
    settings = NetworkSettings(((16, 4, 4), (32, 3, 2)), normalise=normalise)
    policy = Policy(space, spaces.Discrete(3), settings)
    seen = {"pixels": torch.randint(256, (1, 6, 20, 20, 4), dtype=torch.uint8)}
    policy.track_observations(seen)

    maps, encoder = seen["pixels"][0].double(), policy.trunk.encoders["pixels"]
    if normalise:
        maps = (maps - maps.mean(0)) / (maps.var(0, correction=0).mean() + 1).sqrt()
    else:
        maps = maps / 255
    for layer in encoder.convolutions:
        maps = by_the_book(maps, layer.weight, layer.bias, layer.stride)
    found, _, _ = policy.features(seen, policy.initial_state(6), torch.zeros(1, 6, dtype=bool))
    torch.testing.assert_close(found[0], encoder.dense(maps.flatten(1).float()).relu())


FORWARD = {
    "input": (2, 6, 6, 4),
    "means": (6, 6, 4),
    "kernels": (8, 2, 2, 4),
    "bias": (8,),
    "maps": (2, 3, 3, 8),
}
BACKWARD = {name: FORWARD[name] for name in ("input", "means", "kernels", "maps")} | {
    "grad_output": FORWARD["maps"],
    "input_grad": FORWARD["input"],
    "kernels_grad": FORWARD["kernels"],
    "bias_grad": FORWARD["bias"],
}


@pytest.mark.parametrize(
    ("call", "shapes"), [(_core.convolve, FORWARD), (_core.convolve_backward, BACKWARD)]
)
def test_the_native_convolution_refuses_what_would_take_it_out_of_bounds(call, shapes):
    def run(changes, stride=2):
        arrays = {name: np.zeros(shape, np.float32) for name, shape in (shapes | changes).items()}
        call(**arrays, stride=stride, threads=1)

    run({})
    for name, shape in shapes.items():
        for axis in range(len(shape)):
            with pytest.raises(ValueError, match="suit"):
                run({name: (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :])})
    for changes, stride in ({}, 0), ({}, 1), ({"kernels": (8, 8, 8, 4)}, 2):
        with pytest.raises(ValueError, match="suit"):
            run(changes, stride)
