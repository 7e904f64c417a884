"""Rewards, each a function of what happened in one step."""

from collections.abc import Callable

import numpy as np

from mario.envs.progress import Progress, new_ground_reward
from mario.envs.smb.game import Game

Reward = Callable[[Game, Progress, np.ndarray], np.ndarray]


def standard(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    """x gained, less clock ticks lost, less 25 for a death. An episode's score is its sum."""
    reward = (progress.moved() - ticks).astype(np.float64)
    reward[game.deaths] -= 25
    return np.minimum(np.maximum(reward, -15.0), 15.0)  # np.clip takes several times as long


def squashed(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    reward = standard(game, progress, ticks)
    return np.sign(reward) * (np.sqrt(abs(reward) + 1) - 1) + 0.001 * reward


def new_ground(game: Game, progress: Progress, ticks: np.ndarray) -> np.ndarray:
    return new_ground_reward(progress.gained, game.flags, game.deaths)


REWARDS: dict[str, Reward] = {"standard": standard, "squashed": squashed, "new-ground": new_ground}
