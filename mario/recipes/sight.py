"""When a network with an eye plays on RAM's sketches, and when on what its eye draws."""

from dataclasses import dataclass
from typing import Annotated

from gymnasium import spaces
from msgspec import Meta

from mario.base.limits import Share
from mario.config.settings import PPORunSettings
from mario.practice.senses import SKETCH_SPACES, Sight

BY_EYE_COST = 2.6  # of a step on a CPU, over that of a sketched one


@dataclass(frozen=True)
class EyeSettings:
    """How a network's eye is taught, if it has one."""

    examples: Annotated[float, Meta(gt=0, le=1)] = 1 / 32
    """The share of training's steps from which the eye learns."""
    sketched: Share = 0.92
    """The share of the annealing that is played on RAM's sketches. The rest is played by eye."""


def sight_at(step: int, settings: PPORunSettings, eye: EyeSettings) -> Sight:
    if not settings.network.eye:
        return Sight(sketched=False, examples=0)
    return Sight(step < _sketches_end(settings, eye), eye.examples)


def work_of(steps: int, settings: PPORunSettings, eye: EyeSettings) -> float:
    """What a run's first so many steps cost, in sketched steps."""
    by_eye = max(steps - _sketches_end(settings, eye), 0) if settings.network.eye else 0
    return steps + (BY_EYE_COST - 1) * by_eye


def _sketches_end(settings: PPORunSettings, eye: EyeSettings) -> float:
    span = settings.ppo.span(0)
    return span.start + eye.sketched * len(span)


def kept_in_rollouts(settings: PPORunSettings, observations: spaces.Dict) -> spaces.Dict:
    """An eye's sketches take the pixels' place."""
    return spaces.Dict({**SKETCH_SPACES}) if settings.network.eye else observations


def unfit_for_senses(settings: PPORunSettings) -> dict[str, bool]:
    """What `Senses` can't follow, and whether the settings have it."""
    return {
        "--reward or --wrapper": bool(settings.env.own_parts),
        "env.resize": settings.env.resize is not None,
        "an env.stack other than 2": settings.env.stack != 2,
        "env.past_actions=1": settings.env.past_actions == 1,
    }
