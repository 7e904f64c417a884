"""Teaching a policy's eye to draw, from pixels, the sketches that RAM gives."""

import math
from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor

from mario.algorithms.distillation import teacher_loss
from mario.base.sketches import ONE, Layer
from mario.models.encoders import Observation
from mario.models.heads import Categorical
from mario.models.policy import Policy

LAYER_WEIGHTS = (1.0, 1.0, 3.0, 3.0, 3.0)  # of all but motion. Sprites are rare, and deadly
MOTION_WEIGHT, STATUS_WEIGHT = 6, 5  # motion is faint, and with less weight is hardly drawn
EYE_SPEED = 4  # its learning rate over PPO's, whose gradients are far noisier
# Only the divergence reaches the layers that PPO trains, where it must not drown PPO's gradient.
SKETCH_WEIGHT, DIVERGENCE_WEIGHT = 0.012, 0.1


@cache
def _layer_weights(device: torch.device) -> Tensor:
    """They are sent once, since a CUDA graph can't record the transfer."""
    return torch.tensor(LAYER_WEIGHTS, device=device)


def sketch_error(drawn: Observation, true: Observation) -> Tensor:
    """Poisson's deviance for amounts, since a squared error hardly notices a missing sprite."""
    (amounts, motion), (true_amounts, true_motion) = (
        (each["sketch"] / ONE).split([Layer.MOTION, 1], 1) for each in (drawn, true)
    )
    ratios = (true_amounts + 0.003) / (amounts + 0.003)
    deviance = (amounts - true_amounts + true_amounts * ratios.log()).sum((2, 3))
    errors = deviance @ _layer_weights(deviance.device)
    errors = errors + MOTION_WEIGHT * (motion - true_motion).square().sum((1, 2, 3))
    return (errors + STATUS_WEIGHT * (drawn["status"] - true["status"]).square().sum(1)).mean()


def eye_loss(policy: Policy, examples: Observation) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss and its parts, of examples [batch, ...] that have both pixels and a true sketch.

    One part is how differently the policy acts on the eye's sketch, which weighs what matters.
    """
    assert policy.eye is not None
    drawn = policy.eye(examples["pixels"], examples["previous_action"])
    with torch.no_grad():
        labels = policy.logits(examples).softmax(-1)
    error = sketch_error(drawn, examples)
    divergence = teacher_loss(Categorical(policy.logits(examples | drawn)), labels)
    loss = SKETCH_WEIGHT * error + DIVERGENCE_WEIGHT * divergence
    return loss, {"sketch_error": error, "eye_divergence": divergence}


def shared_out(
    examples: Observation, count: int, generator: torch.Generator
) -> Iterator[Observation]:
    """So many random parts of the examples, none of them empty, which together hold each one."""
    size = len(examples["pixels"])
    order = torch.randperm(size, generator=generator).repeat(math.ceil(count / size))
    for where in order.to(examples["pixels"].device).tensor_split(count):
        yield {key: part.index_select(0, where) for key, part in examples.items()}
