"""Heads, cores, encoders and running statistics."""

import math

import pytest
import torch

from mario.models import heads
from mario.models.cores import LSTM
from mario.models.moments import Moments, PixelMoments, ScaledLinear


def test_our_categorical_agrees_with_torchs(generator):
    logits = torch.tensor([0.3, 1.4]).expand(20_000, 2)
    ours, theirs = heads.Categorical(logits), torch.distributions.Categorical(logits=logits)
    actions = ours.sample(heads.CategoricalHead(1, 2).noise((20_000,), generator))
    assert actions.float().mean().item() == pytest.approx(theirs.probs[0, 1].item(), abs=0.01)
    assert torch.allclose(ours.log_prob(actions), theirs.log_prob(actions))
    assert torch.allclose(ours.entropy(), theirs.entropy())


def test_several_choices_each_keep_to_their_own_range(generator):
    head = heads.MultiCategoricalHead(1, [2, 5])
    distribution = head(torch.zeros(1000, 1))
    actions = distribution.sample(head.noise((1000,), generator))
    assert [column.unique().tolist() for column in actions.T] == [[0, 1], [0, 1, 2, 3, 4]]
    assert distribution.log_prob(actions)[0].item() == pytest.approx(-math.log(10))
    assert distribution.entropy()[0].item() == pytest.approx(math.log(10))


def test_gaussian_log_probabilities_match_a_hand_computation():
    gaussian = heads.Gaussian(torch.tensor([[0.0, 1.0]]), torch.tensor([1.0, 2.0]).log())
    # The actions lie 1 and 2 deviations out: -(1/2 + 4/2) - ln 2 - ln 2pi. Neither is clipped.
    actions = gaussian.sample(torch.tensor([[-1.0, 2.0]]))
    assert actions.tolist() == [[-1, 5]]
    assert gaussian.log_prob(actions).item() == pytest.approx(-5.031024)
    assert gaussian.entropy().item() == pytest.approx(3.531024)


def test_epsilon_greedy_strays_evenly_and_as_often_as_told(generator):
    head = heads.EpsilonGreedyHead(1, 4)
    head.epsilon = 0.4
    actions = heads.Categorical(torch.tensor([0.0, 50, 0, 49])).sample(
        head.noise((20_000,), generator)
    )
    assert (actions.bincount() / 20_000).tolist() == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.01)


def test_the_lstm_forgets_exactly_where_an_episode_starts():
    core = LSTM(1)
    for parameter in core.parameters():
        parameter.data.zero_()
    core.cell.bias_ih.data[2] = 50
    # Every gate is 1/2 and the candidate is 1, so c = c/2 + 1/2 and h = tanh(c)/2.
    first = torch.tensor([[False, True], [False, False], [True, False]])
    state = torch.tensor([[0.0, 3.0], [0.0, 3.0]])
    outputs, state = core(torch.zeros(3, 2, 1), state, first)
    cells = torch.tensor([[2, 0.5], [1.5, 0.75], [0.5, 0.875]])
    assert torch.allclose(outputs.squeeze(-1), cells.tanh() / 2)
    assert state[:, 1].tolist() == [0.5, 0.875]


def test_nothing_of_the_hidden_state_survives_an_episodes_start():
    core, features = LSTM(4), torch.randn(2, 3, 4)
    first = torch.tensor([[True, True, False], [False] * 3])
    one, other = (core(features, torch.randn(3, 8), first)[0] for _ in range(2))
    assert (one == other).all(0).all(-1).tolist() == [True, True, False]


def test_running_moments_are_those_of_all_the_samples(generator):
    samples, moments = 5 + 3 * torch.randn(100, 2, generator=generator), Moments(2)
    for part in samples.split([1, 60, 39]):
        moments.update(part)
    assert torch.allclose(moments.mean, samples.mean(0))
    assert torch.allclose(moments.variance, samples.var(0, correction=0))


def test_pixel_moments_leave_only_what_moves():
    pictures, moments = torch.full((4, 2, 2, 1), 90, dtype=torch.uint8), PixelMoments(2, 2, 1)
    pictures[0, 0, 0] = 250
    moments.update(pictures)
    given = moments({"pixels": pictures})
    moving = (pictures[0] - given["pixels_mean"]) / given["pixels_scale"]
    assert moving.flatten().tolist() == pytest.approx([120 / 1201**0.5, 0, 0, 0])


def test_rescaling_returns_changes_no_value():
    layer, features = ScaledLinear(3, 1), torch.randn(5, 3)
    before = layer(features)
    layer.rescale(torch.tensor([10.0, 30.0]))
    assert (layer.targets.mean.item(), layer.targets.scale.item()) == (20, 10)
    assert torch.allclose(layer(features), before, atol=1e-5)
