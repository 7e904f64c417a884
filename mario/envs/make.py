"""From settings to the environment that a policy sees."""

from dataclasses import dataclass
from pathlib import Path

from gymnasium.vector import VectorEnv

from mario.envs.vector import MarioVectorEnv
from wrappers import FrameStack, GreyResize, PreviousAction


@dataclass(frozen=True)
class EnvSettings:
    actions: str = "simple"
    skip: int = 4  # frames that an action is held
    view: str = "small"
    resize: tuple[int, int] | None = None  # an RGB view becomes grey, of this height and width
    stack: int = 4
    reward: str = "new-ground"
    protocol: str = "fixed"
    stall_frames: int = 500  # ten seconds without getting further right


@dataclass(frozen=True)
class Emulation:
    """What runs the game. It makes no difference to a policy, so checkpoints leave it out."""

    emulator: str = "native"
    rom: str | Path | None = None


def make_env(
    target: str,
    settings: EnvSettings,
    emulation: Emulation,
    num_envs: int,
    autoreset: bool = True,
) -> VectorEnv:
    """Observations are `pixels` [num_envs, height, width, stack] and `previous_action`."""
    env: VectorEnv = MarioVectorEnv(
        num_envs,
        stage=target,
        actions=settings.actions,
        skip=settings.skip,
        view=settings.view,
        reward=settings.reward,
        protocol=settings.protocol,
        stall_frames=settings.stall_frames,
        emulator=emulation.emulator,
        rom=emulation.rom,
        autoreset=autoreset,
    )
    if settings.resize:
        env = GreyResize(env, *settings.resize)
    return PreviousAction(FrameStack(env, settings.stack))
