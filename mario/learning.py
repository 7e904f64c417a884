"""Choosing a run's learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch

from mario import seeds
from mario.agent import Agent
from mario.checkpoint import Guidance
from mario.guide import Guided
from mario.presets import Settings
from mario.rl.learners import EnvMaker, Learner, LocalPPO
from mario.rl.ppo import PPO
from mario.rl.workers import AsynchronousNStep


@dataclass(frozen=True)
class Job:
    """PPO, and what it is to be fed with."""

    settings: Settings
    ppo: PPO
    make_env: EnvMaker
    seed: int
    generator: torch.Generator
    step: int  # the run's, as it begins


# Where PPO's experience is played: in this process, on a cluster, or by whoever pushes it.
Venue = Callable[[Job], Learner]


def here(job: Job) -> Learner:
    return LocalPPO(job.ppo, job.make_env(), job.seed, job.generator)


def make_learner(
    agent: Agent, guidance: Guidance, venue: Venue, step: int, generator: torch.Generator
) -> Learner:
    settings = agent.settings
    seed_at = partial(seeds.derive, seeds.Use.TRAINING_EPISODES, settings.seed)
    make_env = partial(agent.task.make_env, settings.lesson_env)
    if settings.algo != "ppo":
        each = max(1, settings.num_envs // settings.workers)
        envs: list[EnvMaker] = [partial(make_env, replace(agent.emulation, threads=1), each)]
        sarsa, envs = settings.algo == "sarsa", envs * settings.workers
        return AsynchronousNStep(agent.policy, settings.nstep, sarsa, envs, seed_at(step))

    ppo = PPO(agent.policy, settings.ppo, generator)

    def ppo_on(make_env: EnvMaker, step: int) -> Learner:
        return venue(Job(settings, ppo, make_env, seed_at(step), generator, step))

    if settings.guide == "search":
        return Guided(agent, guidance, ppo.optimizer, ppo_on, generator)
    return ppo_on(partial(make_env, agent.emulation, settings.num_envs), step)
