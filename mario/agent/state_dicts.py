"""Reading the bare `state_dict` files in which other projects keep the classic network."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from mario.config.presets import CLASSIC
from mario.config.settings import Settings
from mario.envs.smb.actions import ACTION_SETS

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
DQN_WORDS = ("online", "target", "q_net", "qnet", "advantage", "exploration", "epsilon")


def convert(stored: Any) -> tuple[Settings, dict[str, Tensor]]:
    """Raises a ValueError that completes the sentence "The file ..."."""
    if not isinstance(stored, dict):
        raise ValueError(f"holds a {type(stored).__name__}, not a checkpoint or a state_dict")
    if set(stored) != set(OUR_NAMES) or not all(isinstance(t, Tensor) for t in stored.values()):
        raise ValueError(_describe_stranger([str(key) for key in stored]))

    weights = {OUR_NAMES[name]: tensor for name, tensor in stored.items()}
    dense = weights["trunk.encoders.pixels.dense.weight"]
    action_sets = {len(buttons): name for name, buttons in ACTION_SETS.items()}
    actions = action_sets.get(weights["head.logits.bias"].numel())
    if actions is None or dense.shape != (HIDDEN, CHANNELS * SIDE * SIDE):
        raise ValueError("has the classic network's layers, but not their sizes")
    # They flatten the maps channel by channel; we flatten them pixel by pixel.
    weights["trunk.encoders.pixels.dense.weight"] = (
        dense.view(HIDDEN, CHANNELS, -1).transpose(1, 2).flatten(1)
    )
    return replace(CLASSIC, env=replace(CLASSIC.env, actions=actions)), weights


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
