"""Our own quick versions of things that torch has, each against torch's."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from mario import _core
from mario.rl import dense, patches
from mario.rl.adam import Adam
from mario.rl.networks import Convolution


@pytest.mark.parametrize(
    ("depth", "channels", "side", "native"),
    [
        (2, 24, 8, True),
        (1, 8, 8, True),
        (4, 16, 2, True),
        (3, 32, 8, True),
        (2, 32, 8, True),
        (2, 8, 8, True),
        (3, 8, 4, False),
    ],
)
def test_the_first_layer_and_its_gradients_are_torchs(depth, channels, side, native):
    torch.manual_seed(0)
    layer = Convolution(depth, channels, side, side).to(memory_format=torch.channels_last)
    pixels = torch.randint(256, (61, 21, 27, depth), dtype=torch.uint8)
    pixels *= torch.rand(61, 21, 1, 1) < 0.5  # black lines are skipped
    assert patches.suits(pixels, layer.weight) == native
    exact = [part.detach().double().requires_grad_() for part in layer.parameters()]
    expected = functional.conv2d(pixels.permute(0, 3, 1, 2).double() / 255, *exact, side).relu()
    maps = layer(pixels).permute(0, 3, 1, 2)
    pull = torch.randn(maps.shape)
    maps.backward(pull)
    expected.backward(pull.double())
    pairs = zip(layer.parameters(), exact, strict=True)
    for ours, theirs in [(maps, expected), *((a.grad, b.grad) for a, b in pairs)]:
        torch.testing.assert_close(ours.double(), theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("weights", "bias", "maps"),
    [
        ((8, 8, 8, 2), 8, (1, 2, 2, 8)),
        ((8, 8, 8, 1), 4, (1, 2, 2, 8)),
        ((8, 8, 8, 1), 8, (1, 1, 2, 8)),
    ],
)
def test_the_native_layer_refuses_shapes_that_would_take_it_out_of_bounds(weights, bias, maps):
    arrays = (np.zeros(shape, np.float32) for shape in (weights, bias, maps))
    with pytest.raises(ValueError, match=r"suit|bias"):
        _core.convolve_patches(np.zeros((1, 16, 16, 1), np.uint8), *arrays)


@pytest.mark.parametrize("batch", [(1, 3), (1, 512), (4, 50)])
@pytest.mark.parametrize("needs", [(True, True, True), (False, True, False)])
def test_the_dense_layer_and_its_gradients_are_torchs(batch, needs):
    torch.manual_seed(0)
    tensors = torch.randn(*batch, 480), torch.randn(480, 128).T, torch.randn(128)
    pull, found = torch.randn(*batch, 128), []
    for linear in dense.linear, functional.linear:
        parts = [part.clone().requires_grad_(n) for part, n in zip(tensors, needs, strict=True)]
        (outputs := linear(*parts)).backward(pull)
        with torch.inference_mode():
            found.append([outputs, linear(*parts), *(part.grad for part in parts)])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-4)


def test_adam_takes_torchs_steps_and_carries_on_from_its_state():
    torch.manual_seed(0)
    theirs, inputs = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 1)), torch.randn(6, 8, 4)
    groups = [{"params": layer.parameters(), "lr": lr} for layer, lr in zip(theirs, (0.1, 0.01))]  # noqa: B905
    reference = torch.optim.Adam(groups, eps=1e-5)
    for number, batch in enumerate(inputs):
        if number == 2:
            ours = copy.deepcopy(theirs)
            adam = Adam(*(list(layer.parameters()) for layer in ours))
            adam.load_state_dict(reference.state_dict())
        reference.zero_grad()
        theirs(batch).square().sum().backward()
        norm = nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        reference.step()
        if number >= 2:
            found = adam.descend(ours(batch).square().sum(), (0.1, 0.01), 1.0)
            torch.testing.assert_close(found, norm)
            torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
