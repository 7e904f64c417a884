"""About how much memory a run needs, worked out before any of it is taken.

The figures lean low, so that a run which is refused would not have fitted.
"""

import math

from gymnasium import spaces

from mario.algorithms.settings import PPOSettings
from mario.base.cores import usable_memory
from mario.base.errors import MarioError
from mario.models.settings import NetworkSettings

PROCESS = 300 * 10**6  # bytes: Python with torch
FLOAT = 4
COPIES = 4  # of each weight: itself, its gradient and the optimiser's two moments


def of_network(network: NetworkSettings, observations: spaces.Dict) -> int:
    """The dense layers' weights, which dwarf the convolutions'."""
    squares = 1 + 2 * network.blocks + (8 if network.recurrent else 0)
    weights = network.hidden * (_sizes(network, observations)[-1] + squares * network.hidden)
    return COPIES * FLOAT * weights * (2 if network.separate_critic else 1)


def of_ppo(ppo: PPOSettings, network: NetworkSettings, observations: spaces.Dict, envs: int) -> int:
    """A rollout, the layers' outputs for a minibatch, and Shampoo's covariances."""
    sizes, steps = _sizes(network, observations), envs * ppo.rollout_steps
    seen = sum(
        _elements(part) * part.dtype.itemsize for part in observations.values() if part.dtype
    )
    rollout = steps * (seen + 2 * FLOAT * network.hidden)
    minibatch = min(ppo.minibatch, steps) * (seen + FLOAT * sum(sizes[1:]))
    return rollout + minibatch + (2 * FLOAT * sizes[-1] ** 2 if ppo.optimizer == "shampoo" else 0)


def require(needed: int, workers: int) -> None:
    if needed > (limit := usable_memory()):
        fewer = "fewer --workers or " if workers > 1 else "fewer "
        raise MarioError(
            f"This run needs about {needed / 1e9:,.1f} GB of memory, and {limit / 1e9:,.1f} GB is "
            f"all that it may use. Give {fewer}--num-envs, or a smaller ppo.rollout_steps, "
            "ppo.minibatch or network.hidden."
        )


def _sizes(network: NetworkSettings, observations: spaces.Dict) -> list[int]:
    """How many numbers the input is, and each convolution's output."""
    if "pixels" not in observations.spaces or network.encoder:
        return [network.hidden]
    height, width, *_ = observations["pixels"].shape or ()
    sizes = [_elements(observations["pixels"])]
    for channels, kernel, stride in network.convolutions:
        height, width = (max((side - kernel) // stride + 1, 1) for side in (height, width))
        sizes.append(height * width * channels)
    return sizes


def _elements(space: spaces.Space) -> int:
    return math.prod(space.shape or ())
