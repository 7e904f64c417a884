"""A policy, together with the settings that say how it sees and acts."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from mario.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.envs.make import Emulation, make_env
from mario.presets import Settings
from mario.rl.device import choose_device
from mario.rl.policy import Policy

NATIVE = Emulation()


class Agent:
    def __init__(
        self, settings: Settings, emulation: Emulation = NATIVE, device: str = "auto"
    ) -> None:
        """An untrained agent, whose weights follow from the settings' seed."""
        self.settings, self.emulation = settings, emulation
        with closing(self.make_env()) as env, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            policy = Policy(env.single_observation_space, env.single_action_space, settings.network)
        self.policy = policy.to(choose_device(device))

    @classmethod
    def restore(
        cls, checkpoint: Checkpoint, emulation: Emulation = NATIVE, device: str = "auto"
    ) -> "Agent":
        agent = cls(checkpoint.settings, emulation, device)
        try:
            agent.policy.load_state_dict(checkpoint.weights)
        except RuntimeError:
            problem = "holds weights that don't fit its network"
            raise UnreadableCheckpoint(checkpoint.source, problem) from None
        return agent

    def make_env(self, num_envs: int = 1, protocol: str = "fixed") -> VectorEnv:
        """A batch of the agent's target, as it saw it in training, paying the standard reward."""
        return self.build_env(num_envs, protocol, autoreset=True)

    def build_env(self, num_envs: int, protocol: str, autoreset: bool) -> VectorEnv:
        settings = replace(self.settings.env, protocol=protocol, reward="standard")
        return make_env(self.settings.target, settings, self.emulation, num_envs, autoreset)

    def act(self, observation: Mapping[str, Any]) -> np.ndarray:
        """The greedy actions for a batch of observations from `make_env`."""
        return self.policy.act(observation)
