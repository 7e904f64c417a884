"""PPO in one file, in CleanRL's style: `python examples/cleanrl_ppo.py [STEPS]`.

It is written for gym-super-mario-bros, and only the two imports of `mario.dropin` have changed.
"""

import sys
import time

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import mario.dropin as gym_super_mario_bros
from mario.dropin import SIMPLE_MOVEMENT, JoypadSpace

TOTAL_STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
NUM_ENVS, NUM_STEPS, EPOCHS, MINIBATCH = 4, 64, 4, 128
GAMMA, GAE_LAMBDA, CLIP = 0.99, 0.95, 0.1


def make_env() -> gym.Env:
    env = JoypadSpace(gym_super_mario_bros.make("SuperMarioBros-1-1-v0"), SIMPLE_MOVEMENT)
    env = gym.wrappers.MaxAndSkipObservation(gym.wrappers.RecordEpisodeStatistics(env), skip=4)
    env = gym.wrappers.GrayscaleObservation(gym.wrappers.ResizeObservation(env, (84, 84)))
    return gym.wrappers.FrameStackObservation(env, 4)


def policy_and_value(pixels: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
    outputs = network(pixels / 255)
    return Categorical(logits=outputs[:, 1:]), outputs[:, 0]


torch.manual_seed(0)
envs = gym.vector.SyncVectorEnv([make_env] * NUM_ENVS, autoreset_mode="SameStep")
network = nn.Sequential(
    *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU()),
    *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64 * 7 * 7, 512), nn.ReLU()),
    nn.Linear(512, 1 + envs.single_action_space.n),
)
optimizer = torch.optim.Adam(network.parameters(), 2.5e-4, eps=1e-5)
observations = torch.zeros(NUM_STEPS, *envs.observation_space.shape, dtype=torch.uint8)
actions, logprobs, rewards, dones, advantages = torch.zeros(5, NUM_STEPS, NUM_ENVS)
values = torch.zeros(NUM_STEPS + 1, NUM_ENVS)

next_obs, global_step, began = envs.reset(seed=0)[0], 0, time.perf_counter()
while global_step < TOTAL_STEPS:
    with torch.no_grad():
        for t in range(NUM_STEPS):
            observations[t] = torch.as_tensor(next_obs)
            policy, values[t] = policy_and_value(observations[t])
            actions[t] = action = policy.sample()
            logprobs[t] = policy.log_prob(action)
            next_obs, reward, terminated, truncated, info = envs.step(action.numpy())
            rewards[t], dones[t] = torch.tensor(reward / 15), torch.tensor(terminated | truncated)
            global_step += NUM_ENVS
            for i in np.flatnonzero(terminated | truncated):
                final = info["final_info"]
                print(
                    f"step {global_step}: return {final['episode']['r'][i]}, x {final['x_pos'][i]}"
                )
        values[-1], advantage = policy_and_value(torch.as_tensor(next_obs))[1], 0
        for t in reversed(range(NUM_STEPS)):
            delta = rewards[t] + GAMMA * (1 - dones[t]) * values[t + 1] - values[t]
            advantages[t] = advantage = delta + GAMMA * GAE_LAMBDA * (1 - dones[t]) * advantage

    rollout = observations, actions, logprobs, advantages, advantages + values[:-1]
    for _ in range(EPOCHS):
        for indices in torch.randperm(NUM_STEPS * NUM_ENVS).split(MINIBATCH):
            obs, action, old, advantage, target = (x.flatten(0, 1)[indices] for x in rollout)
            policy, value = policy_and_value(obs)
            ratio = (policy.log_prob(action) - old).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            surrogate = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            loss = (0.25 * (value - target) ** 2 - surrogate - 0.01 * policy.entropy()).mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
print(f"{global_step} steps, at {global_step / (time.perf_counter() - began):.1f} steps/s")
