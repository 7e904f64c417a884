"""The algorithms' settings. They need no torch, so `--help` starts fast."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from msgspec import Meta

from mario.base.limits import Count, Positive, Share, Size, Weight

LONGEST_SPAN = 16  # of an annealing, over the first
ENOUGH_GRADIENT_STEPS = 5000
# Of each environment, in an annealing: a few whole episodes, or late failures are found too late.
ENOUGH_STEPS_EACH = 1280
FEWEST_ENVS = 8  # of a worker
SHORTEST_ROLLOUT = 8  # steps; shorter ones leave GAE little but the critic's guess
# A shortened rollout's minibatches are so much larger than in proportion: each costs an exchange.
LARGER_MINIBATCH = 4 / 3


@dataclass(frozen=True)
class PPOSettings:
    rollout_steps: Size = 128  # from each environment, between updates
    epochs: Size = 4
    optimizer: Literal["adam", "shampoo"] = "adam"
    bfloat16: bool = False  # for training's large products, on a CPU that has it
    minibatch: Count = 256
    sequence_steps: Size = 1  # consecutive steps that stay together, for a recurrent core
    learning_rate: Positive = 2.5e-4
    critic_learning_rate: Positive | None = None  # for its own layers; by default the actor's
    gamma: Share = 0.99
    gae_lambda: Share = 0.95
    clip: Positive = 0.2
    value_weight: Weight = 0.5
    entropy_weight: Weight = 0.01
    max_gradient_norm: Positive = 0.5
    # Of the environments, the first share plays greedily. A loop that sampling would soon leave
    # then lasts, as it does in evaluation, until the update has undone it.
    greedy: Share = 0.0
    reward_clip: Positive | None = None  # for learning only: scores are never clipped
    # The learning rates and the entropy weight fall in a line to `anneal_to` of their first values.
    # The span is not the run's budget, so a run that is given more steps carries on smoothly.
    anneal_steps: Count = 5_000_000
    anneal_to: Share = 0.1
    anneal_from: Annotated[int, Meta(ge=0)] = 0  # the step at which the first annealing begins
    anneal_again: bool = False  # from the first values, each time that the span has passed

    def span(self, step: int) -> range:
        """The steps of the annealing that a step is in. Each is as long as all those before it."""
        since = max(step - self.anneal_from, 0) if self.anneal_again else 0
        length = self.anneal_steps
        while 2 * length <= min(since, LONGEST_SPAN * self.anneal_steps):
            length *= 2
        start = self.anneal_from + since - since % length
        return range(start, start + length)

    def for_workers(self, workers: int, num_envs: int, step: int = 0) -> tuple[Self, int]:
        """Each one's settings and environments at a step, where so many share their gradients.

        The environments grow with their number while each still plays long enough in an annealing,
        and past that are shared out. The batch grows with the environments while an annealing still
        has enough gradient steps, and past that with the square root, by shorter rollouts. The
        learning rate grows with the square root of their joint minibatch, which keeps the noise of
        Adam's steps the same.
        """
        annealing = len(self.span(step))
        most_envs = max(annealing // ENOUGH_STEPS_EACH, num_envs)
        envs = min(max(math.ceil(most_envs / workers), FEWEST_ENVS), num_envs)
        growth = workers * envs / num_envs
        spare = annealing * self.epochs / self.minibatch / ENOUGH_GRADIENT_STEPS
        wanted = self.rollout_steps * min(max(spare, growth**0.5), growth) / growth
        length = math.gcd(self.rollout_steps, self.sequence_steps)
        steps = length * math.ceil(max(round(wanted), SHORTEST_ROLLOUT) / length)
        share = min(max(steps / self.rollout_steps, LARGER_MINIBATCH / growth**0.5), 1)
        speed = (growth * share) ** 0.5
        each = replace(
            self,
            rollout_steps=min(steps, self.rollout_steps),
            minibatch=math.ceil(share * self.minibatch * envs / num_envs),
            learning_rate=speed * self.learning_rate,
            critic_learning_rate=self.critic_learning_rate and speed * self.critic_learning_rate,
        )
        return each, envs


@dataclass(frozen=True)
class DistillationSettings:
    """One network first learns from its teachers almost alone, and then from PPO beside them."""

    hold_steps: Count = 4_000_000  # of the first part, in which Mario is small, as they know him
    hold_weight: Positive = 10.0  # of their loss then, where PPO's has 1
    hold_speed: Positive = 5.0  # times the learning rate: labels are far less noisy than rewards
    # After that, the weight falls geometrically.
    weight: Positive = 0.5
    final_weight: Positive = 0.15
    fade_steps: Count = 28_000_000
    # A teacher that has to be trained stops at this `sticky` rate, or after these steps.
    teacher_rate: Annotated[float, Meta(gt=0, le=1)] = 0.9
    teacher_steps: Count = 25_000_000

    def weight_at(self, step: int) -> float:
        if step < self.hold_steps:
            return self.hold_weight
        faded = min((step - self.hold_steps) / self.fade_steps, 1)
        return self.weight * (self.final_weight / self.weight) ** faded

    def speed_at(self, step: int) -> float:
        return self.hold_speed if step < self.hold_steps else 1.0


@dataclass(frozen=True)
class NStepSettings:
    n: Size = 8
    learning_rate: Positive = 1e-3
    gamma: Share = 0.99
    max_gradient_norm: Positive = 10.0
    reward_clip: Positive | None = None
    target_every: Count = 1000  # steps between copies to the target network
    # Epsilon falls in a line from 1. Workers take turns at these for the value where it stops.
    final_epsilons: tuple[Share, ...] = (0.1, 0.01, 0.5)
    epsilon_steps: Count = 50_000
    round_steps: Count = 2048  # between the pauses in which the run reports, tests and saves
