"""Reading the bare `state_dict` files in which other projects keep the classic network.

Their other files are named for what they are.
"""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from mario.config.classic import CLASSIC
from mario.config.settings import Settings

OUR_LAYERS = {
    "net.0": "trunk.encoders.pixels.convolutions.0",
    "net.2": "trunk.encoders.pixels.convolutions.1",
    "linear": "trunk.encoders.pixels.dense",
    "policy_head": "head.logits",
    "value_head": "critic",
}
OUR_NAMES = {
    f"{theirs}.{part}": f"{ours}.{part}"
    for theirs, ours in OUR_LAYERS.items()
    for part in ("weight", "bias")
}
HIDDEN, CHANNELS, SIDE = 512, 64, 18  # of the dense layer, and of the maps that it reads
ACTION_SETS = {5: "right", 7: "simple", 8: "pipes", 12: "complex"}  # by their sizes
DQN_WORDS = ("online", "target", "q_net", "qnet", "advantage", "exploration", "epsilon")


def convert(stored: Any) -> tuple[Settings, dict[str, Tensor]]:
    """Raises a ValueError that completes the sentence "The file ..."."""
    if not isinstance(stored, dict):
        raise ValueError(f"holds a {type(stored).__name__}, not a checkpoint or a state_dict")
    if set(stored) != set(OUR_NAMES) or not all(isinstance(t, Tensor) for t in stored.values()):
        raise ValueError(_describe_stranger([str(key) for key in stored]))

    weights = {OUR_NAMES[name]: tensor for name, tensor in stored.items()}
    dense = weights["trunk.encoders.pixels.dense.weight"]
    actions = ACTION_SETS.get(weights["head.logits.bias"].numel())
    if actions is None or dense.shape != (HIDDEN, CHANNELS * SIDE * SIDE):
        raise ValueError("has the classic network's layers, but not their sizes")
    # They flatten the maps channel by channel; we flatten them pixel by pixel.
    weights["trunk.encoders.pixels.dense.weight"] = (
        dense.view(HIDDEN, CHANNELS, -1).transpose(1, 2).flatten(1)
    )
    return replace(CLASSIC, env=replace(CLASSIC.env, actions=actions)), weights


def other_format(path: Path) -> str | None:
    """What a sound file is, if it is of a kind that people take for a checkpoint.

    The words complete the sentence "The file ...".
    """
    with path.open("rb") as stream:
        start = stream.read(16)
    if start[8:10] == b'{"' and int.from_bytes(start[:8], "little") < path.stat().st_size:
        return "is a safetensors file, and only PyTorch's own format is read: use `torch.save`"
    if start[:1] == b"\x08" and start[2:3] in (
        b"\x12",
        b"\x3a",
    ):  # its version, then its maker or graph
        return "is an ONNX model, which onnxruntime plays: give the .pt file that it came from"
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
            if "data.pkl" in names and "constants.pkl" not in names:
                return None
            if archive.testzip() is not None:
                return None
    except Exception:  # no archive, or one with damage of any kind
        return None
    if "policy.pth" in names:
        return "is a Stable-Baselines3 model, which only Stable-Baselines3 can play"
    if "constants.pkl" in names:
        return "is a TorchScript program, not a checkpoint: save `model.state_dict()` instead"
    return "is a zip archive, and not a PyTorch file: if a checkpoint is inside, unpack it first"


def _describe_stranger(keys: list[str]) -> str:
    names = " ".join(keys).lower()
    has_actor = any(word in names for word in ("policy", "actor", "pi."))
    if any(word in names for word in DQN_WORDS):
        kind = "looks like a DQN, not an actor-critic"
    elif not has_actor:
        kind = "has no policy head: it holds a DQN or some other network, not an actor-critic"
    else:
        kind = "holds a network other than the classic one"
    shown = ", ".join(repr(key[:40]) for key in keys[:3])
    return f"{kind} (its keys start {shown}; the classic layers are {', '.join(OUR_LAYERS)})"
