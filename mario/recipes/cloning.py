"""Cloning a route's actions, which gives a guided run its first clear."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from mario.agent.agent import Agent
from mario.algorithms.imitation import Imitation
from mario.algorithms.interface import Update
from mario.models.device import to_device
from mario.models.encoders import Observation
from mario.practice.demonstrations import Demonstrations
from mario.practice.starts import Snapshot
from mario.recipes.guidance import Guidance

# A route that takes two actions on one picture can't be learned. Another is then searched for.
EPOCHS, ITERATIONS_FOR_A_ROUTE, MOST_ROUTES = 25, 5, 8


@dataclass(frozen=True)
class RouteImitation:
    """A Phase that plays the route once an iteration, which counts as that many steps."""

    agent: Agent
    guidance: Guidance
    imitation: Imitation

    def collect(self, most_steps: int) -> tuple[Observation, Tensor]:
        agent, routes = self.agent, [self.guidance.route[:most_steps]]
        (states,) = Demonstrations(agent.task, agent.settings.env, agent.emulation, routes).states
        return examples(states, self.imitation)

    def update(self, batch: tuple[Observation, Tensor], step: int) -> Update:
        (observations, actions), guidance = batch, self.guidance
        statistics = self.imitation.fit(observations, actions, EPOCHS)
        learned = statistics["agreement"] == 1 and len(actions) == len(guidance.route)
        guidance.imitation_turns += 1
        if learned or guidance.imitation_turns >= ITERATIONS_FOR_A_ROUTE:
            guidance.phase = "widen" if learned or guidance.routes >= MOST_ROUTES else "search"
        return Update(len(actions), [], statistics, worth_checking=learned, algorithm="imitation")


def examples(states: list[Snapshot], imitation: Imitation) -> tuple[Observation, Tensor]:
    """What a route saw and did in its states, as tensors [states, ...]."""
    keys = states[0].observation.keys()
    arrays = [np.stack([state.observation[key] for state in states]) for key in keys]
    actions = np.array([state.action for state in states])
    *parts, labels = to_device([*arrays, actions], imitation.device)
    return dict(zip(keys, parts, strict=True)), labels
