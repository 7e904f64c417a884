"""The preset for a NES game that is played for its score."""

from mario.algorithms.settings import PPOSettings
from mario.config.settings import EvaluationSettings, PPORunSettings
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings

FAST_NES = PPORunSettings(
    num_envs=32,
    env=EnvSettings(stack=2, protocol="sticky"),
    network=NetworkSettings(((16, 4, 4), (32, 3, 2)), hidden=256, normalise=True),
    ppo=PPOSettings(
        rollout_steps=64,
        epochs=2,
        minibatch=256,
        learning_rate=1e-3,
        gamma=0.99,
        gae_lambda=0.9,
        anneal_steps=3_000_000,
    ),
    evaluation=EvaluationSettings(every=102_400, episodes=8, confirming_episodes=32),
)
