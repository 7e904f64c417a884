"""A policy for the NES as ONNX, with its frame stack, its past actions and any memory inside."""

import itertools
import json
import logging
import math
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mario.agent.agent import Agent, spaces_of
from mario.agent.privacy import shortened
from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.envs.course import CourseTask
from mario.models.device import plain_torch
from mario.models.heads import Categorical

OPSET, IR_VERSION = (
    18,
    8,
)  # those of ONNX 1.13. A runtime refuses a later one, however plain the graph


class SelfContained(nn.Module):
    """From an environment's frame and a flat state, to the greedy action and the next state.

    The state is all zeros as an episode begins.
    """

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        env, self.policy = agent.settings.env, agent.policy
        observations: Any = spaces_of(agent.settings, agent.emulation)[0]
        self.stack_shape = observations["pixels"].shape
        memory = agent.policy.initial_state(1).numel()
        self.sizes = [1, math.prod(self.stack_shape), env.past_actions, memory]

    def forward(self, frame: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        begun, stack, past, memory = state.split(self.sizes)
        newest = frame.float().unsqueeze(-1)
        older = torch.where(begun > 0, stack.view(self.stack_shape), newest)  # the first repeats
        stack = torch.cat([older[..., 1:], newest], -1)
        observation = {"pixels": stack[None, None], "previous_action": past.long()[None, None]}
        first = torch.zeros(1, 1, dtype=torch.bool)
        distribution, value, memory = self.policy(observation, memory[None], first)
        assert isinstance(distribution, Categorical)
        logits = distribution.logits[0, 0]
        action = logits.argmax(0, keepdim=True)
        past = torch.cat([action.float(), past])[:-1]
        parts = [torch.ones(1), stack.flatten(), past]
        if self.sizes[-1]:
            parts.append(memory[0])
        return action[0], torch.cat(parts), logits.softmax(0), value[0, 0]


def export(agent: Agent, path: Path) -> dict[str, Any]:
    """Returns the arguments of the environment that it is to play, which the file also holds."""
    env = agent.settings.env
    if own := env.wrapper or agent.settings.network.encoder:
        raise MarioError(f"mario export takes no policy with parts of your own, such as {own}.")
    if not isinstance(agent.task, CourseTask) or env.resize:
        raise MarioError(
            "mario export takes a policy for Mario or another NES game that sees one of the small "
            "views, and this one "
            f"{'resizes an RGB view' if env.resize else f'plays {agent.task.name}'}."
        )
    model = SelfContained(agent).eval()
    example = torch.zeros(model.stack_shape[:-1], dtype=torch.uint8), torch.zeros(sum(model.sizes))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # its news of torchvision's absence
    with plain_torch(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            example,
            input_names=["frame", "state"],
            output_names=["action", "next_state", "probabilities", "value"],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    arguments = shortened(agent.task.arguments(env))
    facts = {"env": arguments, "action_names": agent.task.action_names(env)}
    program.model.metadata_props.update({key: json.dumps(value) for key, value in facts.items()})
    with replacing(path) as temporary:
        temporary.write_bytes(_portable(program.model_proto).SerializeToString())
    return arguments


def _portable(model: Any) -> Any:
    """Without torch's notes on each part, which hold this machine's paths and need a later IR."""
    graph = model.graph
    parts = graph.node, graph.input, graph.output, graph.initializer, graph.value_info
    for part in itertools.chain([graph], *parts):
        part.ClearField("metadata_props")
    model.ir_version = IR_VERSION
    return model
