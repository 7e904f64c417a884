"""Teach an agent to play Super Mario Bros. from pixels.

The names in `__all__`, the environments `mario:Mario-v0` and `mario:Nes-v0`, `mario.dropin` and the
`mario` command are the public interface. Other submodules are not.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from mario.base import plugins
from mario.base.errors import MarioError
from mario.base.files import user_path
from mario.base.openmp import spin_briefly
from mario.envs.smb.save_state import SaveState

if TYPE_CHECKING:
    from mario.agent.agent import Agent
    from mario.commands.train_result import TrainResult
    from mario.evaluation.results import EvalResult

__all__ = ["MarioError", "SaveState", "evaluate", "load", "train"]

gymnasium.register(
    "Mario-v0",
    entry_point="mario.envs.smb.single:MarioEnv",
    vector_entry_point="mario.envs.smb.vector:MarioVectorEnv",
)
gymnasium.register(
    "Nes-v0",
    entry_point="mario.envs.nes.single:NesEnv",
    vector_entry_point="mario.envs.nes.vector:NesVectorEnv",
)

# Each function imports what it needs, so that the environment and `--help` do without torch.


def train(target: str | None = None, **options: Any) -> "TrainResult":
    """Do what `mario train` does. The options are its flags: `steps=100_000`, `num_envs=16`.

    `settings={"ppo.gamma": 0.98}` is `--set`.
    """
    spin_briefly()
    from mario.commands.train import train_in_turn
    from mario.commands.train_options import TrainOptions

    given = options if target is None else options | {"target": target}
    return train_in_turn(TrainOptions.commands(**given))


def evaluate(checkpoint: str | Path | None = None, **options: Any) -> "EvalResult":
    """Do what `mario eval` does. The options are its flags: `episodes=100`, `no_video=True`."""
    from mario.commands.evaluate import EvalOptions, play

    path = None if checkpoint is None else Path(checkpoint)
    return play(EvalOptions.of(checkpoint=path, **options))


def load(
    checkpoint: str | Path,
    device: str = "auto",
    rom: str | Path | None = None,
    allow_import: str | None = None,
) -> "Agent":
    """The agent in a file or at `hf://USER/REPO`, to step with `make_env` and `act`.

    `allow_import` names the modules that it may import, for your own parts or environment.
    """
    from mario.agent.agent import Agent
    from mario.agent.checkpoint import read
    from mario.agent.hub import localised
    from mario.envs.task import Emulation

    if allow_import is not None:
        plugins.allow(allow_import)
    return Agent.restore(read(localised(user_path(checkpoint))), Emulation(rom=rom), device)
