"""All that decides what a run learns, and the named choices of it."""

from dataclasses import dataclass, field
from typing import Any

from mario.envs.make import EnvSettings
from mario.rl.settings import NetworkSettings, PPOSettings


@dataclass(frozen=True)
class Settings:
    preset: str = "fast"
    target: str = "1-1"
    seed: int = 0
    num_envs: int = 8
    evaluate_every: int = 8  # updates
    env: EnvSettings = field(default_factory=EnvSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    ppo: PPOSettings = field(default_factory=PPOSettings)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Settings":
        """The inverse of `dataclasses.asdict`."""
        parts = {"env": EnvSettings, "network": NetworkSettings, "ppo": PPOSettings}
        return cls(**stored | {name: part(**stored[name]) for name, part in parts.items()})


CLASSIC = Settings(
    preset="classic",
    evaluate_every=10,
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
)

PRESETS = {"fast": Settings(), "classic": CLASSIC}
