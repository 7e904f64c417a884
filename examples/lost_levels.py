"""The shipped network on a game that it has never seen: `python examples/lost_levels.py [STAGE]`.

To learn the stage:
`mario train lost:1-1 --resume checkpoints/shipped/mario_generated.pt --until 0.8`
"""

import sys

import gymnasium

import mario

stage = sys.argv[1] if len(sys.argv) > 1 else "1-1"
env = gymnasium.make("mario:Mario-v0", game="lost-levels", stage=stage, skip=4, stall_frames=500)
_, info = env.reset()
while "end" not in info:
    *_, info = env.step(3)
print(f"Running right: {info['end']} at x {info['x_pos']}")

for episode in mario.evaluate(target=f"lost:{stage}", episodes=3, no_video=True).episodes:
    print(f"The network: {episode.end} at x {episode.x} of {episode.stage}")
