"""Stable-Baselines3's PPO on the native batch: `python examples/sb3_batch.py [STEPS]`."""

import sys
import time

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from mario.dropin.sb3 import MarioVecEnv
from wrappers import FrameStack

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
batch = gymnasium.make_vec(
    "mario:Mario-v0", 4, stage="1-1", skip=4, view="tracked", stall_frames=500
)
envs = VecMonitor(MarioVecEnv(FrameStack(batch, 4)))
model = PPO("CnnPolicy", envs, n_steps=64, batch_size=128, n_epochs=4, ent_coef=0.01, seed=0)
began = time.perf_counter()
model.learn(steps)
rate = model.num_timesteps / (time.perf_counter() - began)
print(f"{model.num_timesteps} steps, at {rate:.1f} steps/s")
