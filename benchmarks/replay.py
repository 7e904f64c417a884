"""The memory and the file of a million frames of DQN's replay: `python -m benchmarks.replay`."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil
import tyro
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer

from mario.agent.agent import Agent
from mario.algorithms import replay_file
from mario.algorithms.dqn import DQN
from mario.algorithms.replay import Replay
from mario.envs.task import EnvSettings
from mario.recipes.dqn import DQN_ATARI

PLAYED = 16_384  # steps


def main(frames: int = 1_000_000, game: str = "ALE/Breakout-v5") -> None:
    settings = replace(DQN_ATARI, target=game, env=EnvSettings(protocol="delayed"))
    agent = Agent(settings)
    env = agent.make_env(settings.num_envs)
    space = env.single_observation_space
    assert isinstance(space, spaces.Dict)
    replay = Replay(space, settings.env.stack, env.num_envs, frames)
    dqn = DQN(agent.policy, settings.dqn, env, replay, seed=0)
    each = env.num_envs * settings.dqn.rollout_steps
    batches = [dqn.collect(each) for _ in range(PLAYED // each)]
    dqn.update(batches[0], 0)
    while not replay.is_full:
        replay.add([step for batch in batches for step in batch.steps])
    del batches
    dqn.update(dqn.collect(each), 0)
    held = sum(array.nbytes for array in replay.arrays.values())
    resident = psutil.Process().memory_info().rss

    with tempfile.TemporaryDirectory() as folder:
        path, began = Path(folder, "full.replay"), time.process_time()
        replay_file.write(replay, {}, path)
        seconds, size = time.process_time() - began, path.stat().st_size

    peers = ReplayBuffer(1000, space["pixels"], env.single_action_space, "cpu")  # too large whole
    assert peers.next_observations is not None
    peer_bytes = (peers.observations.nbytes + peers.next_observations.nbytes) * len(replay) / 1000
    rows = {
        "steps that can be drawn": f"{len(replay):,}",
        "the replay's memory": f"{held / 1e9:.2f} GB",
        "the whole process's memory": f"{resident / 1e9:.2f} GB",
        "the file": f"{size / 1e6:,.0f} MB",
        "CPU time to save it": f"{seconds:.1f} s",
        "Stable-Baselines3's memory": f"{peer_bytes / 1e9:.1f} GB",
    }
    print(f"| {frames:,} frames | |\n|---|---|")
    print("\n".join(f"| {name} | {figure} |" for name, figure in rows.items()))


if __name__ == "__main__":
    tyro.cli(main)
