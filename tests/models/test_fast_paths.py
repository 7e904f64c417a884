"""Our own quick versions of things that torch has, each against torch's."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn
from torch.nn import functional

from mario import _core
from mario.algorithms.adam import Adam, gradients_of
from mario.models.encoders import PixelEncoder
from mario.models.settings import NetworkSettings
from mario.models.threads import threads_for, usable_threads


def encoder_of(depth=2, convolution=(24, 8, 8), hidden=128, ages=12, layer_norm=True):
    torch.manual_seed(0)
    past = spaces.MultiDiscrete([9] * ages) if ages > 1 else spaces.Discrete(9)
    pixels = spaces.Box(0, 255, (43, 35, depth), np.uint8)  # with an edge that is dropped
    settings = NetworkSettings((convolution,), hidden, layer_norm=layer_norm)
    encoder = PixelEncoder(spaces.Dict(pixels=pixels, previous_action=past), settings)
    for parameter in encoder.parameters():
        parameter.data += 0.02 * torch.randn(parameter.shape)  # the biases begin at 0
    return encoder


def observed(batch, depth=2, ages=12):
    pixels = torch.randint(256, (*batch, 43, 35, depth), dtype=torch.uint8)
    pixels *= torch.rand(*batch, 43, 1, 1) < 0.5  # black lines are skipped
    return {"pixels": pixels, "previous_action": torch.randint(9, (*batch, ages)).squeeze(-1)}


def keep_off_the_kink(convolution):
    """No sum of bytes then lies so near 0 that rounding decides whether the ReLU lets it by."""
    weight, bias = convolution.parameters()
    weight.data.mul_(256).round_().div_(256)
    bias.data.mul_(256 * 255).floor_().add_(0.5).div_(256 * 255)


def passes(encoder, observation, counted=True):
    """The features, and the gradients of a fixed sum of those that are counted."""
    features = encoder(observation)
    grad_output = torch.arange(features.numel()).view(features.shape).sin().to(features.dtype)
    gradients = torch.autograd.grad(features, list(encoder.parameters()), counted * grad_output)
    return [features, *gradients]


def by_the_book(encoder, observation, activation=torch.relu):
    pixels, (convolution,) = observation["pixels"], encoder.convolutions
    maps = pixels.flatten(0, 1).permute(0, 3, 1, 2).double() / 255
    maps = functional.conv2d(maps, *convolution.parameters(), convolution.stride).relu()
    flat = maps.permute(0, 2, 3, 1).reshape(*pixels.shape[:2], -1)
    sums = encoder.norm(functional.linear(flat, *encoder.dense.parameters()))
    one_hot = functional.one_hot(observation["previous_action"], 9).flatten(2).double()
    return activation(sums + one_hot @ encoder.previous_action.weight)


@pytest.mark.parametrize("batch", [(1, 1), (1, 8), (3, 41)])
@pytest.mark.parametrize(
    ("depth", "convolution", "hidden", "ages", "layer_norm", "fusable"),
    [
        (2, (24, 8, 8), 128, 12, True, True),
        (2, (24, 8, 8), 128, 1, False, True),
        (1, (8, 8, 8), 32, 2, True, True),
        (4, (16, 4, 4), 96, 3, False, True),
        (3, (32, 8, 8), 64, 2, True, True),
        (4, (8, 2, 2), 32, 2, True, False),
        (8, (32, 3, 3), 32, 2, True, True),
        (3, (8, 4, 4), 64, 2, True, False),
        (2, (24, 8, 8), 100, 2, True, False),
        (2, (16, 8, 4), 64, 2, True, False),
    ],
)
def test_the_encoder_and_its_gradients_are_torchs(
    batch, depth, convolution, hidden, ages, layer_norm, fusable
):
    encoder = encoder_of(depth, convolution, hidden, ages, layer_norm)
    keep_off_the_kink(*encoder.convolutions)
    observation, exact = observed(batch, depth, ages), copy.deepcopy(encoder).double()
    exact.forward = partial(by_the_book, exact)
    assert encoder.fusable == fusable
    counted = by_the_book(exact, observation, torch.abs) > 1e-4  # off the last ReLU's kink
    expected = passes(exact, observation, counted)
    with torch.inference_mode():
        found = [encoder(observation)]
    found += passes(encoder, observation, counted)
    found = [each.double() for each in found]
    torch.testing.assert_close(found, [expected[0], *expected], atol=2e-4, rtol=1e-4)


def test_the_fused_encoder_takes_tensors_in_any_layout():
    encoder, observation = encoder_of(), observed((1, 30))
    expected = passes(encoder, observation)
    for parameter in encoder.parameters():
        parameter.data = parameter.data.contiguous()
    spread = {key: part.repeat_interleave(2, 1)[:, ::2] for key, part in observation.items()}
    torch.testing.assert_close(passes(encoder, spread), expected, atol=0, rtol=0)


def test_the_fused_encoder_gives_the_same_on_any_threads_and_to_callers_side_by_side():
    encoder, observation = encoder_of(), observed((1, 100))

    def on(threads):
        torch.set_num_threads(threads)
        with threads_for(encoder, 10**6):
            assert (torch.get_num_threads(), usable_threads()) == (1, threads)
            return passes(encoder, observation)

    before = torch.get_num_threads()
    # A thread's first question makes torch copy the count that any thread set last.
    with ThreadPoolExecutor(3, initializer=torch.get_num_threads) as callers:
        first, *others = callers.map(on, [1, 2, 5, 3] * 10)
    torch.set_num_threads(before)
    torch.testing.assert_close(others, [first] * len(others), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("pixels", np.zeros((2, 24, 16, 1), np.uint8)),
        ("pixels", np.zeros((2, 16, 16, 2), np.uint8)),
        ("actions", np.zeros((1, 1), np.int64)),
        ("actions", np.full((2, 1), 3)),
        ("actions", np.full((2, 1), -1)),
        ("actions", np.zeros((2, 2), np.int64)),
        ("features", np.zeros((1, 32), np.float32)),
        (0, (8, 8, 4, 1)),
        (1, (4,)),
        (2, (64, 32)),
        (3, (16,)),
        (4, (3, 64)),
    ],
)
def test_the_native_encoder_refuses_what_would_take_it_out_of_bounds(name, wrong):
    def arguments(changes):
        shapes = dict(enumerate([(8, 8, 8, 1), (8,), (32, 32), (32,), (3, 32)])) | changes
        given = {
            "pixels": np.zeros((2, 16, 16, 1), np.uint8),
            "actions": np.zeros((2, 1), np.int64),
            "weights": tuple(np.zeros(shapes[i], np.float32) for i in range(5)),
            "features": np.zeros((2, 32), np.float32),
            "threads": 1,
        }
        return {key: changes.get(key, value) for key, value in given.items()}

    right, changed = arguments({}), arguments({name: wrong})
    trace = _core.encode(**right, layer_norm=True)
    with pytest.raises(ValueError, match="suit"):
        _core.encode(**changed, layer_norm=True)
    with pytest.raises(ValueError, match="suit"):
        trace.backward(**changed, grad_output=right["features"], gradients=right["weights"])


@pytest.mark.parametrize("rates", [(0.1, 0.01), (0.1, 0.1)])
@pytest.mark.parametrize("max_norm", [1.0, 1e6])
@pytest.mark.parametrize("fused", [True, False])  # the second is what MPS takes
def test_adam_takes_torchs_steps_and_carries_on_from_its_state(rates, max_norm, fused):
    torch.manual_seed(0)
    theirs, inputs = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 1)), torch.randn(6, 8, 4)
    theirs[0].weight.data = theirs[0].weight.T.contiguous().T  # as the fused encoder lays it out
    groups = [{"params": layer.parameters(), "lr": lr} for layer, lr in zip(theirs, rates)]  # noqa: B905
    reference = torch.optim.Adam(groups, eps=1e-5)
    for number, batch in enumerate(inputs):
        if number == 2:
            ours = copy.deepcopy(theirs)
            adam = Adam(*(list(layer.parameters()) for layer in ours))
            adam._fused = fused
            adam.load_state_dict(reference.state_dict())
        reference.zero_grad()
        theirs(batch).square().sum().backward()
        norm = nn.utils.clip_grad_norm_(theirs.parameters(), max_norm)
        reference.step()
        if number >= 2:
            found = adam.apply(
                gradients_of(ours(batch).square().sum(), adam.parameters), rates, max_norm
            )
            torch.testing.assert_close(found, norm)
            torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
