"""Presets: the named choices of settings."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from gymnasium import spaces

from mario.algorithms.settings import DistillationSettings, NStepSettings, PPOSettings
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, GuideName, Settings
from mario.envs.task import Emulation, EnvSettings, Task
from mario.models.settings import NetworkSettings
from mario.practice.settings import PracticeSettings

STEPS_A_STAGE = 650_000  # of one network's training

# The `fast` preset is one of these six, chosen by the guide and the target's spaces.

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

# It learns as FAST_MARIO does, with GUIDED_MARIO's network, so that search can join in later.
AUTO_MARIO = replace(
    FAST_MARIO,
    guide="auto",
    env=replace(GUIDED_MARIO.env, protocol="fixed"),
    network=GUIDED_MARIO.network,
    ppo=replace(FAST_MARIO.ppo, greedy=0.25),
)

MARIO = {"auto": AUTO_MARIO, "search": GUIDED_MARIO, "none": FAST_MARIO}  # by guide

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
        return CLASSIC if name == "classic" else MARIO[guide]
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


def with_search(settings: Settings) -> Settings:
    """An `auto` run's settings once search joins in. What its user changed stays as it is."""

    def switched(now: Any, auto: Any, guided: Any) -> Any:
        if not hasattr(now, "__dataclass_fields__"):
            return guided if now == auto else now
        parts = {name: [getattr(each, name) for each in (now, auto, guided)] for name in vars(auto)}
        return replace(now, **{name: switched(*three) for name, three in parts.items()})

    changed = (
        switched(settings, AUTO_MARIO, GUIDED_MARIO) if settings.preset == "fast" else settings
    )
    return replace(changed, guide="search", network=settings.network)


def one_network(stages: tuple[str, ...]) -> Settings:
    """The settings of one network for these stages. Its schedule is in proportion to them."""
    steps = STEPS_A_STAGE * len(stages)
    return Settings(
        guide="teachers",
        stages=stages,
        num_envs=256,
        default_steps=steps,
        env=replace(GUIDED_MARIO.env, protocol="hard", view="tracked"),
        network=NetworkSettings(((32, 8, 8),), hidden=256, layer_norm=True, blocks=3),
        ppo=replace(
            GUIDED_MARIO.ppo,
            epochs=1,
            optimizer="shampoo",
            bfloat16=True,
            minibatch=1024,
            learning_rate=1.2e-3,
            anneal_steps=steps,
            anneal_to=0.02,
            anneal_again=False,
        ),
        practice=PracticeSettings(true_starts=0.25, retries=0.8, bold_steps=1),
        distillation=DistillationSettings(hold_steps=steps // 5, fade_steps=steps - steps // 5),
        evaluation=EvaluationSettings(every=steps // 10, episodes=8, confirming_episodes=32),
    )


def fine_tuning(settings: Settings, step: int) -> Settings:
    """One network's settings, changed for learning a single stage from that step on."""
    return replace(
        GUIDED_MARIO,
        seed=settings.seed,
        env=replace(settings.env, protocol="sticky"),
        network=settings.network,
        ppo=replace(GUIDED_MARIO.ppo, learning_rate=3e-4, entropy_weight=0.01, anneal_from=step),
        practice=PracticeSettings(imitate=False),  # which would undo much of what it knows
    )
