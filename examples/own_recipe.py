"""A way to train of your own: advantage actor-critic (A2C; Mnih et al., 2016), as a recipe.

    python examples/own_recipe.py [STEPS]

It gets checkpoints, resuming, checks, curves and `--set` from the runner. From this folder, the
command line can use it too:

    mario train CartPole-v1 --recipe own_recipe:A2CRecipe --set a2c.rollout_steps=16
"""

import math
import sys
from dataclasses import dataclass, field
from typing import Any

import torch

import mario
from mario.algorithms.gae import gae
from mario.algorithms.interface import Update
from mario.algorithms.rollout import EnvCollector, Rollout
from mario.config.settings import Settings, recast
from mario.recipes.plain import plain_preset
from mario.training.phases import Phases
from mario.training.recipe import Recipe, Stateless
from mario.training.run import Run


@dataclass(frozen=True)
class A2CSettings:
    rollout_steps: int = 8
    """Steps that each environment plays between two gradient steps."""
    learning_rate: float = 2e-3
    """Adam's step size."""
    gamma: float = 0.99
    """The discount on a reward for each step that it lies ahead."""


@dataclass(frozen=True)
class A2CRunSettings(Settings):
    a2c: A2CSettings = field(default_factory=A2CSettings)


class A2C:
    """The algorithm: one gradient step on each rollout, which is then thrown away."""

    def __init__(self, run: Run[A2CRunSettings, Stateless]) -> None:
        agent, settings = run.agent, run.settings
        self.policy, self.settings = agent.policy, settings.a2c
        self.optimizer = torch.optim.Adam(self.policy.parameters())
        env = agent.task.make_env(settings.lesson_env, agent.emulation, settings.num_envs)
        self.collector = EnvCollector(env, self.policy, run.episodes_seed(), run.generator)

    def collect(self, most_steps: int) -> Rollout:
        steps_left = math.ceil(most_steps / self.collector.num_envs)
        return self.collector.collect(min(self.settings.rollout_steps, steps_left))

    def update(self, batch: Rollout, step: int) -> Update:
        advantages, returns = gae(batch, self.settings.gamma, gae_lambda=1)
        self.policy.track_returns(returns)
        distribution, values, _ = self.policy(batch.observations, batch.states[0], batch.firsts)
        scale = self.policy.value_scale
        policy_loss = -(distribution.log_prob(batch.actions) * advantages / scale).mean()
        value_loss = ((values - returns) / scale).square().mean()
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate
        self.optimizer.zero_grad()
        (policy_loss + 0.5 * value_loss).backward()
        self.optimizer.step()
        self.policy.track_observations(batch.observations)
        statistics = {"policy_loss": policy_loss.item(), "value_loss": value_loss.item()}
        return Update(batch.steps, batch.episodes, statistics, algorithm="a2c")

    def state_dict(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict)

    def close(self) -> None:
        self.collector.close()


class A2CRecipe(Recipe[A2CRunSettings, Stateless]):
    name, settings_type = "a2c", A2CRunSettings

    def preset(self) -> A2CRunSettings:
        """The network and the environment's settings are those that plain PPO would have."""
        return recast(plain_preset(self.request), A2CRunSettings)

    def phases(self, run: Run[A2CRunSettings, Stateless]) -> Phases:
        return Phases(A2C(run))


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
    result = mario.train("CartPole-v1", recipe=A2CRecipe, steps=steps, out="checkpoints/a2c")
    print(result.describe())
