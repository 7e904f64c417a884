"""A policy, together with the settings that say how it sees and acts."""

import copy
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from gymnasium.vector import VectorEnv
from torch.nn import functional

from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.base import plugins
from mario.base.errors import MarioError, require_choice
from mario.config.settings import Settings
from mario.envs.make import find_task, modules_of
from mario.envs.protocols import PROTOCOLS
from mario.envs.task import NEVER, Emulation, EnvSettings, JudgedSettings
from mario.models.device import choose_device, place
from mario.models.heads import Categorical, EpsilonGreedyHead, GaussianHead
from mario.models.policy import Player, Policy
from mario.nes.rom import EUROPEAN_SHA1, warn_of_mismatch

NATIVE = Emulation()


def spaces_of(settings: Settings, emulation: Emulation) -> tuple[Space, Space]:
    """Of observations, and of actions."""
    unpaid = replace(settings.lesson_env, reward="standard")  # a user's own need not be imported
    with closing(find_task(settings.target).make_env(unpaid, emulation, 1)) as env:
        return env.single_observation_space, env.single_action_space


class Agent:
    def __init__(
        self, settings: Settings, emulation: Emulation = NATIVE, device: str = "auto"
    ) -> None:
        """An untrained agent, whose weights follow from the settings' seed."""
        self.settings, self.emulation, self.task = settings, emulation, find_task(settings.target)
        observations, actions = spaces_of(settings, emulation)
        epsilon_greedy = settings.epsilon_greedy
        if epsilon_greedy and not isinstance(actions, spaces.Discrete):
            raise MarioError(
                f"--algo {settings.algo} needs Discrete actions, and {self.task.name} has "
                f"{actions}. Use --algo ppo."
            )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            policy = Policy(observations, actions, settings.network, epsilon_greedy)
        # A recipe names its device. Playing is quickest on the CPU, and repeats exactly there.
        self.policy = place(policy, choose_device("cpu" if device == "auto" else device))
        self._player = Player(self.policy, 1)

    @classmethod
    def restore(
        cls, checkpoint: Checkpoint, emulation: Emulation = NATIVE, device: str = "auto"
    ) -> "Agent":
        agent = cls(checkpoint.settings, emulation, device)
        try:
            agent.policy.load_state_dict(checkpoint.weights)
        except RuntimeError:
            problem = f"holds weights that don't fit the network for {agent.task.name}"
            raise UnreadableCheckpoint(checkpoint.source, problem) from None
        if rom := agent.task.rom(emulation):
            warn_of_mismatch(checkpoint.rom or EUROPEAN_SHA1, rom)
        return agent

    def on(self, target: str) -> "Agent":
        """The same policy, to play another target."""
        other = copy.copy(self)
        other.task = find_task(target)
        other.settings = replace(self.settings, target=other.task.name)
        return other

    def make_env(
        self, num_envs: int = 1, protocol: str | None = None, target: str | None = None
    ) -> VectorEnv:
        """A batch that looks as training did to the agent, and pays the task's own reward.

        It plays the agent's target, unless another is given.
        """
        agent = self
        if target is not None:
            for module in modules_of(str(target)):
                plugins.allow(module)
            agent = self.on(target)
            if agent.task.family != self.task.family or agent._spaces() != self._spaces():
                raise MarioError(
                    f"{agent.task.name} has other observations or actions than {self.task.name}, "
                    "so this agent can't play it."
                )
        return agent.task.make_env(agent.env_settings(protocol), self.emulation, num_envs)

    @torch.inference_mode()
    def act(
        self,
        observation: Mapping[str, Any],
        first: np.ndarray | None = None,
        *,
        sample: bool = False,
        probabilities: bool = False,
    ) -> Any:
        """The likeliest actions for a batch of observations from `make_env`.

        With `sample` they are drawn, by the generator that `torch.manual_seed` seeds. With
        `probabilities`, the result is the actions and each action's chance of being drawn.

        A recurrent agent remembers from call to call. `first` marks the episodes that have just
        begun, for which it forgets.
        """
        head, batch = self.policy.head, len(next(iter(observation.values())))
        if probabilities and isinstance(head, GaussianHead):
            raise MarioError(
                f"{self.task.name}'s actions are continuous, and have no probabilities."
            )
        if batch != self._player.batch:
            self._player = Player(self.policy, batch)
        distribution = self._player.distribution(observation, first)
        actions = self._player.choose(distribution, torch.default_generator if sample else None)
        if not probabilities:
            return actions
        assert isinstance(distribution, Categorical)
        chances = distribution.logits.softmax(-1)
        if isinstance(head, EpsilonGreedyHead):
            best = functional.one_hot(distribution.mode(), self.policy.actions)
            chances = (1 - head.epsilon) * best + head.epsilon / self.policy.actions
        return actions, chances.cpu().numpy()[0]

    def player(self, env: VectorEnv, generator: torch.Generator | None) -> Player:
        """For a batch of episodes that are about to begin. It samples if given a generator."""
        return Player(self.policy, env.num_envs, generator)

    def env_settings(self, protocol: str | None, power: Any = None) -> EnvSettings:
        """The settings under which it is judged."""
        usual = self.settings.evaluation.protocol or self.task.protocols[0]
        protocol = protocol or usual
        require_choice(f"protocol for {self.task.name}", protocol, self.task.protocols)
        judged = JudgedSettings(**vars(self.settings.lesson_env))
        env = replace(judged, protocol=protocol, reward="standard", power=power)
        by_the_clock = usual == "varied" or PROTOCOLS[protocol].varied
        return (
            replace(env, stall_frames=NEVER) if self.task.name == "game" and by_the_clock else env
        )

    def _spaces(self) -> tuple[Space, Space]:
        return spaces_of(self.settings, self.emulation)
