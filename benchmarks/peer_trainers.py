"""Stable-Baselines3's PPO on 1-1. Only `learn` is timed, and it does no evaluation."""

import time
from typing import Any

import gymnasium
import numpy as np
import torch
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, MaxAndSkipEnv, WarpFrame
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecFrameStack
from torch import nn

from benchmarks.timing import report
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.presets import FAST_MARIO as SETTINGS


def _time(model: PPO, steps: int) -> None:
    began = time.perf_counter()
    model.learn(steps)
    report(model.num_timesteps / (time.perf_counter() - began))


def _atari_style() -> gymnasium.Env:
    return ClipRewardEnv(
        WarpFrame(MaxAndSkipEnv(gymnasium.make("mario:Mario-v0", emulator="nes-py")))
    )


def usual() -> None:
    """On nes-py, with the usual Atari network and settings."""
    env = VecFrameStack(SubprocVecEnv([_atari_style] * 8), 4)
    settings: dict[str, Any] = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "clip_range": 0.1}
    _time(PPO("CnnPolicy", env, 2.5e-4, ent_coef=0.01, device="cpu", **settings), 1024)
    env.close()


class OurBatch(VecEnv):
    """Our training environment, whole, behind their interface."""

    def __init__(self) -> None:
        self._env = env = find_task("1-1").make_env(SETTINGS.env, Emulation(), SETTINGS.num_envs)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        return self._env.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._env.step(self._actions)
        done = terminated | truncated
        infos = [
            {"terminal_observation": info["final_obs"][i], "TimeLimit.truncated": truncated[i]}
            if over
            else {}
            for i, over in enumerate(done)
        ]
        return observations, rewards, done, infos

    def get_attr(self, *arguments: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


class OurNetwork(BaseFeaturesExtractor):
    """Our layers, as a user would write them. A one-hot input does the work of our embedding."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, SETTINGS.network.hidden)
        layers, depth = list[nn.Module](), space["pixels"].shape[0]
        for channels, kernel, stride in SETTINGS.network.convolutions:
            layers += nn.Conv2d(depth, channels, kernel, stride), nn.ReLU()
            depth = channels
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        size = self.convolutions(torch.zeros(1, *space["pixels"].shape)).shape[1]
        self.dense = nn.Linear(size + space["previous_action"].n, SETTINGS.network.hidden)

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        parts = self.convolutions(observation["pixels"]), observation["previous_action"].flatten(1)
        return self.dense(torch.cat(parts, 1)).relu()


def like_ours() -> None:
    """With our environment, network and settings, which leaves only the learner to differ."""
    ppo = SETTINGS.ppo
    model = PPO(
        "MultiInputPolicy",
        OurBatch(),
        ppo.learning_rate,
        n_steps=ppo.rollout_steps,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        ent_coef=ppo.entropy_weight,
        policy_kwargs={"features_extractor_class": OurNetwork, "net_arch": []},
        device="cpu",
    )
    _time(model, 15_360)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"usual": usual, "like-ours": like_ours})
