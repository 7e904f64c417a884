"""The whole game, played by each stage's own policy in turn."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from mario.agent.agent import NEVER, Agent
from mario.base.errors import MarioError
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.actions import ACTION_SETS, ALL_ACTIONS
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import EnvSettings

SENSES = ("skip", "stack", "view", "resize")


class PerStageAgent:
    """Stands in for an Agent in evaluation."""

    def __init__(self, agents: Mapping[str, Agent]) -> None:
        """`agents` has one for every stage."""
        self.agents, self.task = agents, find_task("game")
        (first_stage, self._first), *_ = agents.items()
        self.emulation, self.policy = self._first.emulation, self._first.policy
        for stage, agent in agents.items():
            for sense in SENSES:
                if getattr(agent.settings.env, sense) != getattr(self._first.settings.env, sense):
                    raise MarioError(
                        f"The policies of {first_stage} and {stage} differ in env.{sense}, so "
                        "they can't share one game."
                    )

    def env_settings(self, protocol: str | None, power: Any = None) -> EnvSettings:
        return replace(
            self._first.env_settings(protocol, power), actions=ALL_ACTIONS, stall_frames=NEVER
        )

    def player(self, env: VectorEnv, generator: torch.Generator | None) -> "PerStagePlayer":
        return PerStagePlayer(self.agents, env, generator)


class PerStagePlayer:
    """Reads from RAM whose turn it is. Each policy still sees only pixels and its own actions."""

    def __init__(
        self, agents: Mapping[str, Agent], env: VectorEnv, generator: torch.Generator | None
    ) -> None:
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self._game, self._agents = env.unwrapped.game, agents
        self._players = {stage: agent.player(env, generator) for stage, agent in agents.items()}
        self._stages = np.full(env.num_envs, "1-1")
        depth = max(agent.settings.env.past_actions for agent in agents.values())
        self._past = np.zeros((env.num_envs, depth), np.int64)  # in each policy's own action set

    def retire(self, ended: np.ndarray) -> None:
        for player in self._players.values():
            player.retire(ended)

    def act(self, observation: Mapping[str, Any]) -> np.ndarray:
        stages = np.array(["{}-{}".format(*ram.level(memory)) for memory in self._game.ram])
        stages[list(self._game.ends)] = ""
        first, self._stages = (stages != self._stages) | self._game.deaths, stages
        self._past[first] = 0
        chosen, actions = np.zeros((2, len(stages)), np.int64)
        for stage in sorted(set(stages.tolist()) & self._players.keys()):
            mine, env = stages == stage, self._agents[stage].settings.env
            past = self._past[:, : env.past_actions] * mine[:, None]
            seen = {**observation, "previous_action": past}
            chosen[mine] = self._players[stage].act(seen, first)[mine]
            buttons = ACTION_SETS[env.actions]
            actions[mine] = [ACTION_SETS[ALL_ACTIONS].index(buttons[a]) for a in chosen[mine]]
        self._past = np.column_stack([chosen, self._past[:, :-1]])
        return actions
