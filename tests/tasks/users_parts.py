"""Rewards, wrappers, encoders and callbacks, as a user would write them, and some faulty ones."""

import os
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from gymnasium.wrappers.vector import TransformObservation
from torch import nn

if mark := os.environ.get("MARK_IMPORT"):
    Path(mark).touch()

X_IN_PAGE = 0x86


def leftwards(step):
    return (step.previous_ram[:, X_IN_PAGE] - step.ram[:, X_IN_PAGE]).astype(np.int8) / 8


def top_half(env):
    height, width = env.single_observation_space.shape
    space = spaces.Box(0, 255, (height // 2, width), np.uint8)
    return TransformObservation(
        env, lambda batch: batch[:, : height // 2], single_observation_space=space
    )


class TenSteps(VectorWrapper):
    def reset(self, *, seed=None, options=None):
        self.steps = getattr(self, "steps", np.zeros(self.num_envs))
        self.steps[(options or {}).get("reset_mask", slice(None))] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions):
        pictures, rewards, terminated, truncated, info = self.env.step(actions)
        self.steps += 1
        return pictures, rewards, terminated, truncated | (self.steps >= 10), info


class Flat(nn.Module):
    def __init__(self, space, features):
        super().__init__()
        self.dense = nn.Linear(spaces.flatdim(space["pixels"]), features)
        self.frozen = nn.Parameter(torch.ones(()), requires_grad=False)

    def forward(self, observation):
        return self.frozen * self.dense(observation["pixels"].flatten(1) / 255).tanh()
