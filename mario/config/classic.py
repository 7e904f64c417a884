"""The classic preset, which is also what other projects' weight files are read as."""

from mario.algorithms.settings import PPOSettings
from mario.config.settings import EvaluationSettings, PPORunSettings
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings

CLASSIC = PPORunSettings(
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
    evaluation=EvaluationSettings(every=10_240, stretch=True),
)
