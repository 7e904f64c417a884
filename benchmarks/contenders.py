"""Our own parts, measured alone. `benchmarks.speed` runs each in a process of its own."""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from gymnasium.vector import VectorEnv

import mario
from benchmarks.processes import SHIPPED
from benchmarks.timing import keep_to, rate, report, report_since
from mario.base.cores import usable_cores
from mario.base.imports import load_torch
from mario.base.openmp import spin_briefly
from mario.config.settings import GuideName
from mario.envs.make import find_task
from mario.envs.smb import views
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.targets import Target
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.smb.views import AROUND_MARIO, SMALL_ROWS
from mario.envs.task import Emulation
from mario.nes.console import Bytes
from mario.nes.rom import load_rom
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.recipes.guided import GUIDED_MARIO
from mario.recipes.plain import FAST_MARIO
from mario.search.go_explore import Search

ENVS, SKIP = FAST_MARIO.num_envs, FAST_MARIO.env.skip
EPISODE = 60  # steps between restarts of a bare emulator; random play seldom dies sooner
LEARNER_STEPS = 122_880  # for the peer's PPO


def random_buttons(machines: int) -> Bytes:
    """[EPISODE, machines]: what every bare emulator plays, over and over, from the start of 1-1."""
    choices = np.array(ACTION_SETS["simple"], np.uint8)
    return np.random.default_rng(0).choice(choices, (EPISODE, machines))


def _bare_step(name: str, envs: int = ENVS, view: str = "small") -> Callable[[], object]:
    console = MarioVectorEnv(envs, emulator=name).game.console
    console.watch({})
    starts = [console.save(machine) for machine in range(envs)]
    script = itertools.cycle(enumerate(random_buttons(envs)[..., None].repeat(SKIP, -1)))

    def step() -> Bytes:
        number, buttons = next(script)
        for machine, start in enumerate(starts if number == 0 else ()):
            console.load(machine, start)
        console.run(buttons, np.zeros(envs, np.int32))
        if view == "centred":
            return console.window(views.KEYED, AROUND_MARIO)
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


def training_environment(guide: GuideName) -> VectorEnv:
    settings, task = GUIDED_MARIO, find_task("1-1")
    if guide == "none":
        return task.make_env(FAST_MARIO.env, Emulation(), FAST_MARIO.num_envs)
    route = Search(
        Target.parse("1-1"), load_rom(), 0, 600, settings.env.actions, shun_pipes=True
    ).run()
    assert route is not None
    course = Demonstrations(task, settings.env, Emulation(), [list(route.actions)])
    return Practice([course], settings.num_envs, settings.practice)


def training(cores: str, steps: int) -> None:
    """Guided training, with the workers that it takes by default on those cores."""
    keep_to(cores)
    spin_briefly()
    load_torch("mario.training.runner")  # both as the command does
    import torch

    torch.set_num_threads(usable_cores())
    with tempfile.TemporaryDirectory() as out:
        train, began = mario.train, time.monotonic()
        result = train(guide="search", out=out, steps=steps, until="never", device="cpu")
        report_since(began, result.steps)


def one_network(cores: str, updates: int = 12, float32: bool = False) -> None:
    """With a worker on each core. It is timed from its first update, since set-up is slow."""
    keep_to(cores)
    marks = []

    def time_it(row: dict[str, Any], agent: object) -> None:
        marks.append((time.monotonic(), row["step"]))
        if len(marks) > updates:
            began, first = marks[0]
            report_since(began, row["step"] - first)
            sys.exit()

    with tempfile.TemporaryDirectory() as out:
        config = Path(out, "precision.toml")
        config.write_text("[ppo]\nbfloat16 = false" if float32 else "")
        flags = {"one_network": True, "teachers": SHIPPED, "config": config}
        mario.train("all", out=out, device="cpu", callback=time_it, workers=usable_cores(), **flags)


if __name__ == "__main__":
    parts: list[Callable[..., None]] = [emulator, environment, training, one_network]
    tyro.extras.subcommand_cli_from_dict({part.__name__: part for part in parts})
