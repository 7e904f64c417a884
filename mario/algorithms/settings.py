"""The algorithms' settings. They need no torch, so `--help` starts fast."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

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
    rollout_steps: Size = 128
    """Steps that each environment plays between two updates."""
    epochs: Size = 4
    """Passes that an update makes over a rollout."""
    optimizer: Literal["adam", "shampoo"] = "adam"
    """Shampoo costs more for a gradient step and learns more from it, in large minibatches."""
    bfloat16: bool = False
    """Compute training's large matrix products in bfloat16, where the processor has it."""
    minibatch: Count = 256
    """Steps of experience in one gradient step."""
    sequence_steps: Size = 1
    """Consecutive steps that stay together in a minibatch, for a recurrent core."""
    learning_rate: Positive = 2.5e-4
    """The optimiser's step size at the start of an annealing."""
    critic_learning_rate: Positive | None = None
    """The step size for the critic's own layers, which by default is the actor's."""
    gamma: Share = 0.99
    """The discount on a reward for each step that it lies ahead."""
    gae_lambda: Share = 0.95
    """How far advantages rely on the rewards that followed (1) or on the critic (0)."""
    clip: Positive = 0.2
    """How far an action's probability ratio may leave 1 before the loss stops pushing it."""
    value_weight: Weight = 0.5
    """The weight of the critic's error in the loss."""
    entropy_weight: Weight = 0.01
    """The weight of the bonus that keeps the policy exploring."""
    max_gradient_norm: Positive = 0.5
    """A gradient that is longer than this is scaled down to it."""
    greedy: Share = 0.0
    """The share of environments that take the likeliest action, so that a loop which sampling would
    soon leave lasts, as it does in evaluation, until an update undoes it."""
    reward_clip: Positive | None = None
    """Rewards are clipped to this size for learning, though never in scores."""
    terminal_lives: bool = False
    """In Atari, a lost life ends the return for learning, though never the game or its score."""
    anneal_steps: Count = 5_000_000
    """Steps over which the learning rates and the entropy weight fall in a line; this is not the
    run's budget, so a run that is given more steps carries on smoothly."""
    anneal_to: Share = 0.1
    """The share of their first values to which the learning rates and the entropy weight fall."""
    anneal_from: Annotated[int, Meta(ge=0)] = 0
    """The step at which the first annealing begins."""
    anneal_again: bool = False
    """Begin a new annealing when one ends, as long as all those before it, up to 16 spans."""
    same_batch: bool = False
    """Have workers share out the environments and each minibatch, so that their number changes
    only the speed. Otherwise the batch grows with their number."""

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
        if self.same_batch:
            minibatch = math.ceil(self.minibatch / workers)
            return replace(self, minibatch=minibatch), math.ceil(num_envs / workers)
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
class AuxiliarySettings:
    loss: str | None = None
    """Your own loss term for PPO or DQN, as module:name."""
    weight: Weight = 1.0
    """The weight of that term, where the algorithm's own loss has 1."""
    learning_rate: Positive = 1e-3
    """Adam's step size for any parameters that the term has of its own."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for the term's class or function."""


@dataclass(frozen=True)
class DistillationSettings:
    """One network first learns from its teachers almost alone, and then from PPO beside them."""

    hold_steps: Count = 4_000_000
    """Steps of the first part, in which Mario is always small, as the teachers know him."""
    hold_weight: Positive = 10.0
    """The weight of the teachers' loss in the first part, where PPO's loss has 1."""
    hold_speed: Positive = 5.0
    """The learning rate's multiple in the first part, since labels are less noisy than rewards."""
    weight: Positive = 0.5
    """The weight of the teachers' loss just after the first part."""
    final_weight: Positive = 0.15
    """The weight to which that then falls, geometrically."""
    fade_steps: Count = 28_000_000
    """Steps that the weight takes to fall."""
    teacher_rate: Annotated[float, Meta(gt=0, le=1)] = 0.9
    """The `sticky` clear rate to which a teacher that is lacking is trained."""
    teacher_steps: Count = 25_000_000
    """The most steps for which a teacher that is lacking is trained."""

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
    """The most steps of reward that a target sums before it takes the network's value."""
    learning_rate: Positive = 1e-3
    """RMSprop's step size."""
    gamma: Share = 0.99
    """The discount on a reward for each step that it lies ahead."""
    max_gradient_norm: Positive = 10.0
    """A gradient that is longer than this is scaled down to it."""
    reward_clip: Positive | None = None
    """Rewards are clipped to this size for learning, though never in scores."""
    target_every: Count = 1000
    """Steps between copies of the network to the target network."""
    final_epsilons: Annotated[tuple[Share, ...], Meta(min_length=1)] = (0.1, 0.01, 0.5)
    """The chances of a random action at which epsilon stops, which the workers take in turn."""
    epsilon_steps: Count = 50_000
    """Steps over which epsilon falls in a line from 1."""
    round_steps: Count = 2048
    """Steps between the pauses in which the run reports, checks and saves."""


@dataclass(frozen=True)
class DQNSettings:
    capacity: Count = 100_000
    """Frames that the replay holds, which is a little more than its steps; the oldest go first."""
    warm_up_steps: Count = 2000
    """Steps that the replay must hold before learning begins, unless it is full sooner."""
    rollout_steps: Size = 16
    """Steps that each environment plays between two updates."""
    replay_ratio: Positive = 4.0
    """Steps that are drawn from the replay and learned from, for each step that is played."""
    minibatch: Count = 256
    """Steps of experience in one gradient step."""
    optimizer: Literal["adam", "shampoo"] = "adam"
    """Shampoo costs more for a gradient step and learns more from it, in large minibatches."""
    learning_rate: Positive = 1e-3
    """The optimiser's step size."""
    max_gradient_norm: Positive = 10.0
    """A gradient that is longer than this is scaled down to it."""
    gamma: Share = 0.99
    """The discount on a reward for each step that it lies ahead."""
    n: Size = 3
    """The most steps of reward that a target sums before it takes the target network's value."""
    target_every: Count = 1000
    """Steps of play between copies of the network to the target network."""
    reward_clip: Positive | None = None
    """Rewards are clipped to this size for learning, though never in scores."""
    priority_exponent: Share = 0.6
    """A step's chance of being drawn is in proportion to its error to this power (alpha); 0 is
    uniform replay."""
    importance_exponent: Share = 0.4
    """How much of the bias that priorities bring is undone by weights in the loss (beta)."""
    final_epsilon: Share = 0.01
    """The chance of a random action at which epsilon stops."""
    epsilon_steps: Count = 20_000
    """Steps over which epsilon falls in a line from 1, in each lesson."""
