"""Presets: the named choices of settings."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from gymnasium import spaces

from mario.algorithms.settings import NStepSettings, PPOSettings
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, GuideName, Settings
from mario.envs.task import Emulation, EnvSettings, Task
from mario.models.settings import NetworkSettings
from mario.practice.settings import PracticeSettings

# The `fast` preset is one of these five, chosen by the guide and the target's spaces.

FAST_MARIO = Settings(
    env=EnvSettings(stack=2, view="centred"),
    # A patch of 8x8 is two of the game's blocks each way. A second layer costs more than it saves.
    network=NetworkSettings(((24, 8, 8),), hidden=128, previous_action=True),
    ppo=PPOSettings(
        rollout_steps=64,
        epochs=2,
        minibatch=128,
        learning_rate=2.5e-3,
        gamma=0.93,
        gae_lambda=0.8,
        entropy_weight=0.005,
        anneal_steps=5_000_000,
    ),
    evaluation=EvaluationSettings(every=3072),
)

GUIDED_MARIO = Settings(
    guide="search",
    num_envs=128,
    env=replace(FAST_MARIO.env, protocol="sticky", actions="pipes", past_actions=12),
    network=replace(FAST_MARIO.network, layer_norm=True),
    ppo=PPOSettings(
        rollout_steps=32,
        epochs=2,
        minibatch=512,
        learning_rate=2e-3,
        gamma=0.97,
        gae_lambda=0.85,
        value_weight=2,
        entropy_weight=0.03,
        greedy=0.25,
        anneal_steps=512_000,
        anneal_to=0.03,
        anneal_again=True,
    ),
)

ONE_NETWORK = Settings(
    guide="search",
    num_envs=256,
    default_steps=32_000_000,
    env=replace(GUIDED_MARIO.env, protocol="hard", view="tracked"),
    network=NetworkSettings(((32, 8, 8),), hidden=256, layer_norm=True, blocks=3),
    ppo=PPOSettings(
        rollout_steps=32,
        epochs=1,
        optimizer="shampoo",
        minibatch=1024,
        learning_rate=3e-3,
        gamma=0.97,
        gae_lambda=0.85,
        value_weight=2,
        entropy_weight=0.01,
        greedy=0.25,
        anneal_steps=32_000_000,
        anneal_to=0.02,
    ),
    practice=PracticeSettings(true_starts=0.25, bold_steps=1, coaching=0),
)

FAST_PIXELS = Settings(
    network=NetworkSettings(((16, 4, 4), (32, 3, 2)), hidden=256, normalise=True),
    ppo=PPOSettings(
        rollout_steps=128,
        epochs=4,
        minibatch=256,
        learning_rate=6e-4,
        gamma=0.99,
        gae_lambda=0.9,
        anneal_steps=3_000_000,
    ),
    nstep=NStepSettings(learning_rate=2.5e-4, target_every=10_000, epsilon_steps=1_000_000),
    evaluation=EvaluationSettings(every=102_400, episodes=4, confirming_episodes=16),
)

FAST_VECTOR = Settings(
    default_steps=1_000_000,
    network=NetworkSettings(hidden=64, separate_critic=True, normalise=True),
    ppo=PPOSettings(
        rollout_steps=64,
        epochs=8,
        minibatch=128,
        learning_rate=1e-3,
        critic_learning_rate=2e-3,
        gamma=0.99,
        gae_lambda=0.9,
        entropy_weight=0.003,
        anneal_steps=1_000_000,
    ),
)

FAST_CONTINUOUS = replace(
    FAST_VECTOR,
    ppo=replace(
        FAST_VECTOR.ppo,
        rollout_steps=128,
        epochs=10,
        minibatch=256,
        learning_rate=2e-3,
        critic_learning_rate=3e-3,
        gamma=0.97,
        gae_lambda=0.7,
        entropy_weight=0.1,
        anneal_steps=100_000,  # a fast start, and then a rate low enough to hold what it learned
    ),
)

CLASSIC = Settings(
    preset="classic",
    env=EnvSettings(
        actions="complex",
        skip=4,
        view="rgb-max",
        resize=(84, 84),
        stack=4,
        reward="squashed",
        protocol="no-ops",
    ),
    network=NetworkSettings(((32, 8, 4), (64, 3, 1)), hidden=512, previous_action=False),
    ppo=PPOSettings(
        rollout_steps=128,
        epochs=4,
        minibatch=64,
        learning_rate=2.5e-4,
        gamma=0.99,
        gae_lambda=0.95,
        clip=0.2,
        value_weight=0.5,
        entropy_weight=0.01,
        anneal_to=1.0,
    ),
    evaluation=EvaluationSettings(every=10_240),
)


def preset_for(name: str, task: Task, arguments: dict[str, Any], guide: GuideName) -> Settings:
    """`arguments` are the environment's, which may change its spaces."""
    if task.family == "mario":
        return CLASSIC if name == "classic" else GUIDED_MARIO if guide == "search" else FAST_MARIO
    env_settings = EnvSettings(stack=4, protocol=task.protocols[0])
    with closing(task.make_env(replace(env_settings, arguments=arguments), Emulation(), 1)) as env:
        observations, actions = env.single_observation_space, env.single_action_space
    assert isinstance(observations, spaces.Dict)
    if "pixels" not in observations.spaces:
        if name == "classic":
            raise MarioError(f"The classic preset reads pixels, and {task.name} shows none.")
        settings = FAST_CONTINUOUS if isinstance(actions, spaces.Box) else FAST_VECTOR
        return replace(settings, env=env_settings)
    settings = (
        replace(CLASSIC, evaluation=FAST_PIXELS.evaluation) if name == "classic" else FAST_PIXELS
    )
    clip = 1.0 if task.family == "atari" else None  # as is usual, and only for learning
    return replace(
        settings,
        env=env_settings,
        ppo=replace(settings.ppo, reward_clip=clip),
        nstep=replace(settings.nstep, reward_clip=clip),
    )
