"""What the recipes that learn by PPO have in common."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.collectors import playing_in
from mario.algorithms.distillation import Distillation
from mario.algorithms.interface import EnvMaker
from mario.algorithms.ppo import PPO
from mario.base.console import say
from mario.config.settings import PPORunSettings
from mario.models.threads import every_core
from mario.training import memory
from mario.training.learners import CAN_SHARE_GRADIENTS
from mario.training.phases import Phases
from mario.training.recipe import Recipe
from mario.training.run import Run, T

SEQUENCE_STEPS = 16  # for a recurrent core

P = TypeVar("P", bound=PPORunSettings)


def all_cores(device: str) -> int:
    """The workers that keep every core busy. On a GPU, one worker's feeds do that."""
    return every_core() if device == "cpu" and CAN_SHARE_GRADIENTS else 1


def new_ppo(run: Run[P, Any], distillation: Distillation | None = None) -> PPO:
    """PPO with the run's settings. If the run has several workers, they share its gradients."""
    ppo = run.learners.ppo(run.agent.policy, run.settings.ppo, run.generator, distillation)
    ppo.own_loss = run.own_loss
    return ppo


def play_in(run: Run[P, Any], ppo: PPO, make_env: EnvMaker, batch_bytes: int = 0) -> None:
    """Have PPO collect from the run's number of these environments, on seeds not used before."""
    make_collector = playing_in(make_env, batch_bytes)
    ppo.collect_with(make_collector, run.settings.num_envs, run.episodes_seed())


def ppo_alone(run: Run[P, Any]) -> PPO:
    """PPO that is ready to play the run's target from its true start."""
    agent, ppo = run.agent, new_ppo(run)
    make_env = partial(agent.task.make_env, run.settings.lesson_env, agent.emulation)
    play_in(run, ppo, make_env)
    return ppo


def carried_over(start: Checkpoint, preset: P) -> P:
    """A preset for another recipe's checkpoint, of which the network and its senses carry over."""
    before, ppo = start.settings, replace(preset.ppo, anneal_from=start.counters.steps)
    env = replace(before.env, protocol=preset.env.protocol)
    kept = replace(preset, preset=before.preset, seed=before.seed, network=before.network)
    return replace(kept, ppo=ppo, env=env)


class PPORecipe(Recipe[P, T]):
    takes_own_loss = True

    def adjusted(self, settings: P) -> P:
        if settings.network.recurrent and settings.ppo.sequence_steps == 1:
            return replace(settings, ppo=replace(settings.ppo, sequence_steps=SEQUENCE_STEPS))
        return settings

    def check(self, settings: P) -> None:
        ppo = settings.ppo
        if (length := math.gcd(ppo.rollout_steps, ppo.sequence_steps)) != ppo.sequence_steps:
            say(
                f"Sequences will have {length} steps, not {ppo.sequence_steps}, since they must "
                f"divide a rollout of {ppo.rollout_steps}. Change ppo.sequence_steps or "
                "ppo.rollout_steps."
            )

    def memory(self, settings: P, observations: spaces.Dict, workers: int) -> int:
        ppo, num_envs = settings.ppo, settings.num_envs
        if workers > 1:
            ppo, num_envs = ppo.for_workers(workers, num_envs)
        each = memory.of_ppo(ppo, settings.network, observations, num_envs)
        return super().memory(settings, observations, workers) + workers * each

    def span(self, settings: P) -> Callable[[int], range]:
        return settings.ppo.span

    def algorithm_state(self, start: Checkpoint, settings: P) -> dict[str, Any] | None:
        same = start.settings_as(PPORunSettings).ppo.optimizer == settings.ppo.optimizer
        return start.optimizer if same else None

    def phases(self, run: Run[P, T]) -> Phases:
        return Phases(ppo_alone(run))

    def method(self, run: Run[P, T], algorithm: str) -> str:
        """Weights that have once had a teacher or a route are never called PPO's alone."""
        return "search+ppo" if run.counters.method == "imitation" else run.counters.method
