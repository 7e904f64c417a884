"""Where the policy mostly fails, keep the routes' actions likely enough to be tried.

PPO can't learn what it never samples, and it soon stops sampling an action that is wrong nearly
everywhere, such as down or left.
"""

import numpy as np
from torch import Tensor

from mario.explore.starts import Section, Snapshot
from mario.rl.device import to_device
from mario.rl.imitation import MINIBATCH, Imitation
from mario.rl.networks import Observation
from mario.rl.rollout import Update

REMINDERS = 4  # minibatches, after each of PPO's updates


class Coach:
    def __init__(self, imitation: Imitation, sections: list[Section], strength: float) -> None:
        """`strength` is its learning rate, as a share of PPO's."""
        self._imitation, self._sections, self._strength = imitation, sections, strength

    def follow_up(self, update: Update) -> None:
        hard = {int(episode.info["hard_section"]) for episode in update.episodes} - {-1}
        numbers = sorted(hard | {number - 1 for number in hard if number})
        states = [state for number in numbers for state in self._sections[number].on_route]
        rate = self._strength * update.statistics["learning_rate"]
        for _ in range(REMINDERS if states and rate else 0):
            drawn = [states[i] for i in self._imitation.draw(len(states), MINIBATCH)]
            self._imitation.remind(*examples(drawn, self._imitation), rate)


def examples(states: list[Snapshot], imitation: Imitation) -> tuple[Observation, Tensor]:
    """What a route saw and did in its states, as tensors [states, ...]."""
    keys = states[0].observation.keys()
    arrays = [np.stack([state.observation[key] for state in states]) for key in keys]
    actions = np.array([state.action for state in states])
    *parts, labels = to_device([*arrays, actions], imitation.device)
    return dict(zip(keys, parts, strict=True)), labels
