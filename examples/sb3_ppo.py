"""Stable-Baselines3's PPO: `python examples/sb3_ppo.py [STEPS]`.

It is written for gym-super-mario-bros, and only the two imports of `mario.dropin` have changed.
"""

import sys
import time

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv, WarpFrame
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor

import mario.dropin as gym_super_mario_bros
from mario.dropin import SIMPLE_MOVEMENT, JoypadSpace


def make_env() -> gymnasium.Env:
    env = JoypadSpace(gym_super_mario_bros.make("SuperMarioBros-1-1-v0"), SIMPLE_MOVEMENT)
    return WarpFrame(MaxAndSkipEnv(env, skip=4))


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
envs = VecFrameStack(VecMonitor(DummyVecEnv([make_env] * 4)), 4)
model = PPO("CnnPolicy", envs, n_steps=64, batch_size=128, n_epochs=4, ent_coef=0.01, seed=0)
began = time.perf_counter()
model.learn(steps)
rate = model.num_timesteps / (time.perf_counter() - began)
print(f"{model.num_timesteps} steps, at {rate:.1f} steps/s")
