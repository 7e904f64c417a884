"""Stable-Baselines3's PPO on 1-1. Only `learn` is timed, and it does no evaluation."""

import time
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
import tyro
from gymnasium.vector import VectorEnv
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, MaxAndSkipEnv, WarpFrame
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecFrameStack
from torch import nn

from benchmarks.timing import report_since
from mario.config.settings import PPORunSettings
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.models.encoders import ResidualBlock
from mario.models.settings import NetworkSettings
from mario.practice.endless import EndlessLevels
from mario.practice.senses import Senses, Sight
from mario.recipes.generated import GENERATED, GENERATED_ON_CUDA
from mario.recipes.plain import FAST_MARIO

LEARNER_STEPS = 122_880


def _time(model: PPO, steps: int) -> None:
    began = time.monotonic()
    model.learn(steps)
    report_since(began, model.num_timesteps)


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

    def __init__(self, env: VectorEnv) -> None:
        self._env = env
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
    """Our layers, as a user would write them."""

    def __init__(self, space: Any, settings: NetworkSettings) -> None:
        super().__init__(space, hidden := settings.hidden)
        self._seen = "sketch" if settings.eye else "pixels"
        layers, depth = list[nn.Module](), space[self._seen].shape[0]
        for channels, kernel, stride in () if settings.eye else settings.convolutions:
            layers += nn.Conv2d(depth, channels, kernel, stride), nn.ReLU()
            depth = channels
        self.seen = nn.Sequential(*layers, nn.Flatten())
        size = self.seen(torch.zeros(1, *space[self._seen].shape)).shape[1]
        self.seen.append(nn.Linear(size, hidden))
        if settings.layer_norm:
            self.seen.append(nn.LayerNorm(hidden, elementwise_affine=False))
        self._others = [key for key in space.spaces if key != self._seen]
        size = sum(gymnasium.spaces.flatdim(space[key]) for key in self._others)
        self.others = nn.Linear(size, hidden, False)
        self.blocks = nn.Sequential(*(ResidualBlock(hidden) for _ in range(settings.blocks)))

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        others = torch.cat([observation[key].flatten(1) for key in self._others], 1)
        return self.blocks((self.seen(observation[self._seen]) + self.others(others)).relu())


def like_ours() -> None:
    """With our environment, network and settings, which leaves only the learner to differ."""
    env = find_task("1-1").make_env(FAST_MARIO.env, Emulation(), FAST_MARIO.num_envs)
    _time(_with(FAST_MARIO, env, "cpu"), LEARNER_STEPS)


def generated(device: str, num_envs: int | None = None) -> None:
    """Likewise for generated levels, but with no eye to train. The first rollout is not timed."""
    num_envs = num_envs or (GENERATED_ON_CUDA if device == "cuda" else GENERATED).num_envs
    senses = partial(Senses, "generated", GENERATED.env, Emulation(), Sight(True, 0))
    model = _with(GENERATED, EndlessLevels(senses, GENERATED.levels, num_envs), device).learn(1)
    began = time.monotonic()
    model.learn(1, reset_num_timesteps=False)
    report_since(began, model.n_steps * num_envs)


def _with(settings: PPORunSettings, env: VectorEnv, device: str) -> PPO:
    ppo = settings.ppo
    network = {
        "features_extractor_class": OurNetwork,
        "features_extractor_kwargs": {"settings": settings.network},
        "net_arch": [],
    }
    return PPO(
        "MultiInputPolicy",
        OurBatch(env),
        ppo.learning_rate,
        n_steps=ppo.rollout_steps,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        ent_coef=ppo.entropy_weight,
        vf_coef=ppo.value_weight,
        policy_kwargs=network,
        device=device,
    )


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {"usual": usual, "like-ours": like_ours, "generated": generated}
    )
