"""Fine-tuning: the settings with which a network for many levels goes on to learn a single one."""

from dataclasses import replace

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.settings import PPOSettings
from mario.config.settings import EvaluationSettings, PPORunSettings, recast
from mario.envs.make import find_task
from mario.recipes.guidance import GuidedSettings


def is_generalist(start: Checkpoint) -> bool:
    """Whether it is a Mario policy from a recipe whose settings don't suit one stage."""
    for_one_stage = start.settings.recipe in ("plain", "guided", "n-step")
    return not for_one_stage and find_task(start.settings.target).family == "mario"


def fine_tuning(start: Checkpoint) -> PPORunSettings:
    """The guided preset's way to learn, but gentler, with the checkpoint's network and senses."""
    return PPORunSettings(
        seed=start.settings.seed,
        num_envs=128,
        env=replace(start.settings.env, protocol="sticky"),
        network=start.settings.network,
        ppo=PPOSettings(
            rollout_steps=32,
            epochs=2,
            minibatch=512,
            learning_rate=3e-4,
            gamma=0.97,
            gae_lambda=0.85,
            value_weight=2,
            entropy_weight=0.01,
            greedy=0.25,
            anneal_steps=128_000,
            anneal_to=0.03,
            anneal_from=start.counters.steps,
            anneal_again=True,
        ),
        evaluation=EvaluationSettings(stretch=True),
    )


def has_practised(start: Checkpoint, stage: str) -> bool:
    return stage in start.settings.stages and start.settings.guide != "none"


def polishing(start: Checkpoint) -> GuidedSettings:
    """For a stage that one network has practised: its own way to learn, at a low rate.

    With the rewards and the discount of `fine_tuning`, it would unlearn its caution.
    """
    own = start.settings_as(GuidedSettings)
    ppo = replace(
        own.ppo,
        learning_rate=1e-4,
        entropy_weight=0.002,
        anneal_steps=512_000,
        anneal_from=start.counters.steps,
        anneal_again=True,
    )
    practice = replace(own.practice, imitate=False)
    return recast(
        fine_tuning(start), GuidedSettings, num_envs=own.num_envs, ppo=ppo, practice=practice
    )
