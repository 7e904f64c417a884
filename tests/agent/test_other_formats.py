"""A sound file of another library is named for what it is."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file
from stable_baselines3 import PPO

import mario

EMPTY_GRAPH = onnx.helper.make_graph([], "empty", [], [])
SAVERS = {
    "Stable-Baselines3 model": lambda path: PPO("MlpPolicy", "CartPole-v1").save(path),
    "safetensors file": lambda path: save_file({"weight": torch.ones(2)}, path),
    "ONNX model": lambda path: onnx.save(onnx.helper.make_model(EMPTY_GRAPH), path),
    "TorchScript": lambda path: torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save(path),
    "zip archive": lambda path: (np.savez("a.npz", np.ones(2)), Path("a.npz").rename(path)),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_it_is_not_called_damaged(kind):
    SAVERS[kind]("theirs.zip")
    with pytest.raises(mario.MarioError, match=f"theirs.zip is an? {kind}"):
        mario.load("theirs.zip")
