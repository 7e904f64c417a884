"""The eye: what it is taught, and that rewards leave it alone."""

from contextlib import closing
from copy import deepcopy

import numpy as np
import pytest
import torch

from mario.agent.agent import Agent
from mario.algorithms.adam import gradients_of
from mario.algorithms.perception import EYE_SPEED, eye_loss, shared_out, sketch_error
from mario.algorithms.ppo import PPO, parameter_groups
from mario.algorithms.shampoo import Shampoo
from mario.base.sketches import EXAMPLES, Layer
from mario.envs.task import Emulation
from mario.models.eye import correlations
from mario.practice.senses import Senses, Sight
from mario.recipes.generated import GENERATED


@pytest.fixture(scope="module")
def examples():
    with closing(Senses("generated", GENERATED.env, Emulation(), Sight(True, 1), 48)) as env:
        env.reset(seed=0)
        for step in range(20):
            *_, info = env.step(np.full(48, 3 + step // 16))
    return {key: torch.from_numpy(part) for key, part in info[EXAMPLES].items()}


@pytest.mark.parametrize("moved", [-3, 0, 2])
def test_correlations_peak_at_the_shift_between_two_frames(moved):
    scenery = torch.rand(60, 3, generator=torch.Generator().manual_seed(0))
    profiles = torch.stack([scenery[6:54], scenery[6 + moved : 54 + moved]], -1)
    assert correlations(profiles[None], 4).argmax() == 4 + moved


def test_a_true_sketch_has_no_error_and_a_missed_enemy_costs_more_than_an_imagined_one(examples):
    empty = {key: examples[key][:1].float() for key in ("sketch", "status")}
    empty["sketch"][0, Layer.HARMFUL] = 0
    enemy = empty | {"sketch": empty["sketch"].clone()}
    enemy["sketch"][0, Layer.HARMFUL, 5, 5] = 32
    assert sketch_error(enemy, enemy) == 0
    assert sketch_error(empty, enemy) > 3 * sketch_error(enemy, empty) > 0


def test_the_eye_learns_to_draw_levels_that_it_is_not_shown(examples):
    policy = Agent(GENERATED).policy
    optimizer = Shampoo([*policy.eye.parameters()])
    shown, unseen = ({k: v[part] for k, v in examples.items()} for part in np.s_[:32, 32:])
    before = eye_loss(policy, unseen)[1]["sketch_error"]
    for _ in range(20):
        loss, _ = eye_loss(policy, shown)
        optimizer.apply(gradients_of(loss, optimizer.parameters), [5e-3], 1)
    assert eye_loss(policy, unseen)[1]["sketch_error"] < before / 2


def test_playing_from_pixels_sends_no_gradient_to_the_eye(examples):
    policy = Agent(GENERATED).policy
    policy.logits({key: examples[key] for key in ("pixels", "previous_action")}).sum().backward()
    encoder = policy.trunk.encoders["sketch"]
    assert all(each.grad is None for each in encoder.eye.parameters())
    assert all(each.grad.any() for each in encoder.dense.parameters())


@pytest.mark.parametrize("count", [1, 5, 48, 100])
def test_every_minibatch_gets_examples_and_none_is_left_out(examples, count):
    numbered = examples | {"number": torch.arange(48)}
    parts = [each["number"] for each in shared_out(numbered, count, torch.Generator())]
    assert (len(parts), all(map(len, parts))) == (count, True)
    assert set(torch.cat(parts).tolist()) == set(range(48))


def test_ppo_gives_the_eye_alone_a_higher_learning_rate():
    policy = Agent(GENERATED).policy
    ppo, before = PPO(policy, GENERATED.ppo, torch.Generator()), deepcopy(policy.state_dict())
    gradients = [torch.ones_like(each) for each in ppo.optimizer.parameters]
    ppo.optimizer.apply(
        gradients, [*zip(*parameter_groups(policy, GENERATED.ppo), strict=True)][1], 1e9
    )
    for name, bias in policy.named_parameters():
        if name.endswith("bias"):
            rate = GENERATED.ppo.learning_rate * (EYE_SPEED if ".eye." in name else 1)
            assert (before[name] - bias).mean().item() == pytest.approx(rate, rel=0.01), name
