"""Our own parts, measured alone. `benchmarks.speed` runs each in a process of its own."""

import itertools
from collections.abc import Callable

import numpy as np
import tyro

from benchmarks.timing import keep_to, rate, report
from mario.envs.make import find_task
from mario.envs.smb import views
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.smb.views import SMALL_ROWS
from mario.envs.task import Emulation
from mario.nes.console import Bytes
from mario.recipes.plain import FAST_MARIO

ENVS, SKIP = FAST_MARIO.num_envs, FAST_MARIO.env.skip
EPISODE = 60  # steps between restarts of a bare emulator; random play seldom dies sooner


def random_buttons(machines: int) -> Bytes:
    """[EPISODE, machines]: what every bare emulator plays, over and over, from the start of 1-1."""
    choices = np.array(ACTION_SETS["simple"], np.uint8)
    return np.random.default_rng(0).choice(choices, (EPISODE, machines))


def _bare_step(name: str, envs: int = ENVS) -> Callable[[], object]:
    console = MarioVectorEnv(envs, emulator=name).game.console
    console.watch({})
    starts = [console.save(machine) for machine in range(envs)]
    script = itertools.cycle(enumerate(random_buttons(envs)[..., None].repeat(SKIP, -1)))

    def step() -> Bytes:
        number, buttons = next(script)
        for machine, start in enumerate(starts if number == 0 else ()):
            console.load(machine, start)
        console.run(buttons, np.zeros(envs, np.int32))
        return console.small(views.KEYED, SMALL_ROWS)

    return step


def emulator(name: str, cores: str, machines: int = ENVS) -> None:
    """The Console alone: four frames and one small picture a step."""
    keep_to(cores)
    report(machines * rate(_bare_step(name, machines)))


def environment(name: str, cores: str) -> None:
    """Random play in the training environment: rules, rewards, restarts and frame stack too."""
    keep_to(cores)
    env = find_task("1-1").make_env(FAST_MARIO.env, Emulation(name), ENVS)
    env.reset(seed=0)
    script = itertools.cycle(np.random.default_rng(0).integers(7, size=(10_000, ENVS)))
    report(ENVS * rate(lambda: env.step(next(script))))


if __name__ == "__main__":
    parts: list[Callable[..., None]] = [emulator, environment]
    tyro.extras.subcommand_cli_from_dict({part.__name__: part for part in parts})
