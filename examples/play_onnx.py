"""Play an exported policy without torch: `python examples/play_onnx.py mario_1_1.onnx [STAGE]`."""

import json
import sys

import gymnasium
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
arguments = json.loads(session.get_modelmeta().custom_metadata_map["env"])
if len(sys.argv) > 2:
    arguments["stage"] = sys.argv[2]
env = gymnasium.make("mario:Mario-v0", stall_frames=500, **arguments)

frame, info = env.reset()
state, actions = np.zeros(session.get_inputs()[1].shape, np.float32), []
while "end" not in info:
    action, state = session.run(["action", "next_state"], {"frame": frame, "state": state})
    frame, *_, info = env.step(action)
    actions.append(int(action))
print(info["end"], "at x", info["x_pos"], "by", actions)
