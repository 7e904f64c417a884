"""Your own reward, wrapper, encoder and callback: `python examples/own_parts.py [STEPS]`."""

import sys
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import TransformObservation
from torch import nn

import mario

COINS = 0x75E  # in the console's RAM


def with_coins(step: Any) -> np.ndarray:
    """The usual reward, and a bonus for each coin. Every array has a row for each environment."""
    return step.reward + 0.2 * (step.ram[:, COINS] != step.previous_ram[:, COINS])


def four_shades(env: VectorEnv) -> VectorEnv:
    return TransformObservation(env, lambda pictures: pictures & 0xC0)


class TwoConvolutions(nn.Module):
    def __init__(self, space: spaces.Dict, features: int) -> None:
        super().__init__()
        height, width, frames = space["pixels"].shape
        self.layers = nn.Sequential(
            nn.Conv2d(frames, 16, 4, 4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 2, 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (height // 8) * (width // 8), features),
            nn.LayerNorm(features),
            nn.ReLU(),
        )

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.layers(observation["pixels"].permute(0, 3, 1, 2) / 255)


def until_halfway(row: dict[str, Any], agent: Any) -> bool:
    """True ends the run."""
    return row.get("mean_x", 0) > 1600


if __name__ == "__main__":
    result = mario.train(
        "1-1",
        reward=with_coins,
        wrapper=four_shades,
        encoder=TwoConvolutions,
        callback=until_halfway,
        steps=int(sys.argv[1]) if sys.argv[1:] else 200_000,
        out="checkpoints/own_parts",
    )
    print(mario.evaluate(result.checkpoint, no_video=True).describe())
