"""Films of an agent: of an episode that it has played, or of one that it plays as the film runs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import torch

from mario.agent.agent import Agent
from mario.envs.task import EnvSettings, Film, Replay
from mario.evaluation import overlay
from mario.evaluation.overlay import Insight
from mario.models.heads import Categorical
from mario.models.threads import threads_for


def insights(
    agent: Agent, settings: EnvSettings, seed: int, actions: Any = None
) -> Iterator[Insight]:
    """One episode, a step at a time: of these actions, or else of the agent's greedy ones."""
    policy, state = agent.policy, agent.policy.initial_state(1)
    with closing(agent.task.make_env(settings, agent.emulation, 1, one_episode=True)) as env:
        observation, _ = env.reset(seed=seed)
        for given in repeat(None) if actions is None else actions:
            with torch.inference_mode(), threads_for(policy, 1):
                distribution, value, state = policy.peek(observation, state)
            action = distribution.mode()[0, 0].cpu().numpy() if given is None else given
            chances = None
            if type(distribution) is Categorical:
                chances = distribution.logits[0, 0].softmax(-1).cpu().numpy()
            picture = observation["pixels"][0, ..., -1] if "pixels" in observation else None
            yield Insight(action, value.item(), chances, picture)
            observation, _, terminated, truncated, _ = env.step(np.array([action]))
            if terminated[0] or truncated[0]:
                return


def film_of(
    agent: Agent, settings: EnvSettings, seed: int, actions: Any = None, with_overlay: bool = False
) -> Film | None:
    """As `insights`. None if the task can't draw itself."""
    history: list[Insight] = []

    def noted_actions() -> Iterator[Any]:
        for insight in insights(agent, settings, seed, actions):
            history[:] = [*history[-overlay.VALUES_SHOWN :], insight]
            yield insight.action[()] if isinstance(insight.action, np.ndarray) else insight.action

    film = agent.task.film(settings, agent.emulation, Replay(seed, noted_actions()))
    if film is None or not with_overlay:
        return film

    def frames() -> Iterator[np.ndarray]:
        names, drawn = agent.task.action_names(settings), None
        side = np.zeros((overlay.HEIGHT, overlay.WIDTH, 3), np.uint8)
        for frame in film.frames:
            if history and history[-1] is not drawn:
                side, drawn = overlay.panel(history, names), history[-1]
            yield overlay.beside(frame, side)

    return replace(film, frames=frames())
