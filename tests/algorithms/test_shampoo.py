import copy

import pytest
import torch
from torch import nn

from mario.algorithms.adam import Adam, gradients_of
from mario.algorithms.shampoo import POWER, Shampoo, inverse_root


def problem():
    """A linear fit to inputs that are strongly correlated, as pixels are."""
    torch.manual_seed(0)
    inputs = (
        torch.randn(512, 32) * torch.logspace(0, -1.5, 32) @ torch.linalg.qr(torch.randn(32, 32))[0]
    )
    targets = inputs @ torch.randn(32, 32)
    return nn.Linear(32, 32), lambda layer: (layer(inputs) - targets).square().mean()


def descend(layer, loss_of, optimizer, steps):
    for step in range(steps):
        optimizer.apply(
            gradients_of(loss_of(layer), optimizer.parameters), [0.1 * (1 - step / steps)], 1e9
        )
    return loss_of(layer).item()


def test_the_inverse_root_undoes_that_power_of_a_covariance():
    basis, values = torch.linalg.qr(torch.randn(8, 8))[0], torch.linspace(1, 4, 8)
    product = inverse_root(basis * values @ basis.T) @ (basis * values**POWER @ basis.T)
    assert torch.allclose(product, torch.eye(8), atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_inverse_root_is_right_when_most_units_are_dormant(seed):
    torch.manual_seed(seed)
    gradient, awake = torch.zeros(256, 256), torch.randperm(256)[:20]
    gradient[awake] = 1e-4 * torch.randn(20, 256)
    root = inverse_root(gradient @ gradient.T)
    expected = inverse_root(gradient[awake] @ gradient[awake].T)
    assert root.isfinite().all()
    assert torch.allclose(root[awake][:, awake], expected, atol=1e-3 * expected.max())


def test_it_fits_correlated_inputs_better_than_adam_in_as_many_steps():
    losses = {}
    for kind in (Adam, Shampoo):
        layer, loss_of = problem()
        losses[kind] = descend(layer, loss_of, kind(list(layer.parameters())), 200)
    assert losses[Shampoo] < losses[Adam] / 2


def test_its_state_carries_a_run_on_exactly():
    layer, loss_of = problem()
    descend(layer, loss_of, optimizer := Shampoo(list(layer.parameters())), 8)
    resumed = Shampoo(list((twin := copy.deepcopy(layer)).parameters()))
    resumed.load_state_dict(optimizer.state_dict())
    assert descend(twin, loss_of, resumed, 5) == descend(layer, loss_of, optimizer, 5)


@pytest.mark.parametrize("kind", [Adam, Shampoo])
def test_the_reported_norm_is_that_of_the_whole_gradient(kind):
    layer, loss_of = problem()
    gradients = torch.autograd.grad(loss_of(layer), list(layer.parameters()))
    expected = torch.cat([each.flatten() for each in gradients]).norm()
    optimizer = kind(list(layer.parameters()))
    found = optimizer.apply(gradients_of(loss_of(layer), optimizer.parameters), [0.1], 0.5)
    torch.testing.assert_close(found, expected)


def test_each_group_has_its_own_learning_rate():
    layer, loss_of = problem()
    start, twin = copy.deepcopy(layer), copy.deepcopy(layer)
    optimizer = Shampoo([*layer.parameters()], [*twin.parameters()])
    gradients = gradients_of(loss_of(layer) + loss_of(twin), optimizer.parameters)
    optimizer.apply(gradients, [0.3, 0.1], 1e9)
    for was, fast, slow in zip(*(each.parameters() for each in (start, layer, twin)), strict=True):
        assert torch.allclose(fast - was, 3 * (slow - was), atol=1e-4)
        assert not torch.equal(slow, was)
