"""Rewards, each a function of what happened in one step."""

import os
from collections.abc import Callable

import numpy as np

from mario.envs.progress import Progress
from mario.envs.smb import Game

Reward = Callable[[Game, Progress, np.ndarray], np.ndarray]


def standard(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    """x gained, less clock ticks lost, less 25 for a death. An episode's score is its sum."""
    return np.clip(progress.moved() - ticks - 25.0 * game.deaths, -15, 15)


def squashed(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    reward = standard(game, progress, ticks)
    return np.sign(reward) * (np.sqrt(abs(reward) + 1) - 1) + 0.001 * reward


PX, FLAG, DEATH = map(float, os.environ.get("R", "0.01,2,0.5").split(","))


def new_ground(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    """Pays for each new best x. The flag is worth about as much as running on for ever."""
    return PX * progress.gained + FLAG * game.flags - DEATH * game.deaths


REWARDS: dict[str, Reward] = {"standard": standard, "squashed": squashed, "new-ground": new_ground}
