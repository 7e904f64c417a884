"""Clear 1-1 by looking ahead from save states: `python examples/save_states.py [STEPS]`."""

import sys
from pathlib import Path

import gymnasium
import numpy as np

import mario

env = gymnasium.make("mario:Mario-v0", actions="right", skip=4, view="small")
_, info = env.reset()
generator, path = np.random.default_rng(0), [(env.unwrapped.clone_state(), info["x_pos"])]

for _ in range(int(sys.argv[1]) // 16 if len(sys.argv) > 1 else 10_000):
    state, x = path[-1]
    env.unwrapped.restore_state(state)
    for action in generator.choice([3, 4], 4).repeat(4):  # run, or run and jump
        *_, info = env.step(action)
        if "end" in info:
            break
    if info.get("end") == "clear":
        break
    if "end" not in info and info["x_pos"] > x:
        path.append((env.unwrapped.clone_state(), info["x_pos"]))
    elif len(path) > 1 and generator.random() < 0.3:  # that state may be doomed
        path.pop()
print(info.get("end", "stopped"), "at x", info["x_pos"])

Path("furthest.state").write_bytes(path[-1][0].to_bytes())
_, info = env.unwrapped.restore_state(
    mario.SaveState.from_bytes(Path("furthest.state").read_bytes())
)
print("furthest.state holds Mario at x", info["x_pos"])
