"""The docs' pictures: `python -m benchmarks.pictures views|overlay|game|generalist|sketch`."""

from collections.abc import Callable
from itertools import islice

import imageio.v2 as imageio
import numpy as np
import torch
import tyro
from matplotlib.figure import Figure

import mario
from benchmarks.processes import GENERALIST, ROOT, SHIPPED
from mario.base.sketches import EXAMPLES, ONE, Layer
from mario.envs.smb import ram
from mario.envs.smb.targets import Target
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import Film
from mario.evaluation import video
from mario.evaluation.films import film_of
from mario.models.policy import Player
from mario.practice.senses import Senses, Sight

DOCS, NETWORK = ROOT / "docs", SHIPPED / "mario_all.pt"
PLACES = {"day": "1-1", "night": "3-1", "water": "2-2", "castle": "1-4"}
LOOKS = {
    **{power: (power, None) for power in ram.POWERS},
    "starred": ("big", ram.STAR_TIMER),
    "blinking": ("small", ram.INJURY_TIMER),
}


def views() -> None:
    figure = Figure(figsize=(7.5, 7), layout="constrained")
    for row, (place, stage) in zip(figure.subplots(4, 5), PLACES.items(), strict=True):
        for panel, (look, (power, timer)) in zip(row, LOOKS.items(), strict=True):
            env = MarioVectorEnv(stage=stage, power=power, skip=4, view="tracked", autoreset=False)
            env.reset()
            for action in [3] * 14 + [4] * 4:
                if timer:
                    env.game.ram[0, timer] = 30
                pictures, *_ = env.step([action])
            panel.imshow(pictures[0], "gray", vmin=0, vmax=255)
            panel.set_title(f"{place}, {look}", fontsize="small")
            panel.set_axis_off()
    figure.savefig(DOCS / "tracked.png")


def overlay() -> None:
    agent = mario.load(NETWORK).on("8-2")
    film = film_of(agent, agent.env_settings("varied"), 0, with_overlay=True)
    assert film is not None
    imageio.imwrite(DOCS / "overlay.png", next(islice(film.frames, 420, None)))


def game(seed: int = 0, first: int = 600, last: int = 3200) -> None:
    """Those frames of a whole game, at twice its speed."""
    agent = mario.load(NETWORK).on("game")
    film = film_of(agent, agent.env_settings("varied"), seed)
    assert film is not None
    video.write(Film(film.fps / 2, islice(film.frames, first, last, 4)), DOCS / "game.gif")


def generalist() -> None:
    """The first of 100 episodes of the example level that it clears, at twice its speed."""
    level = str(ROOT / "examples" / "grove.txt")
    result = mario.evaluate(GENERALIST, target=level, episodes=100, no_video=True)
    print(f"It clears {result.clear_rate:.0%}.")
    replay = next(each.replay for each in result.episodes if each.cleared)
    agent = mario.load(GENERALIST).on(level)
    film = film_of(agent, agent.env_settings("varied"), replay.seed, replay.actions)
    assert film is not None
    video.write(Film(film.fps / 2, islice(film.frames, 0, None, 4)), DOCS / "generalist.gif")


def sketch(stage: str = "3-2", steps: int = 30) -> None:
    """The generalist's sketch at that step of a stage, above the true one."""
    agent = mario.load(GENERALIST)
    env = Senses("generated", agent.settings.env, agent.emulation, Sight(False, 1), 1)
    player = Player(agent.policy, 1)
    env.reset(seed=0)
    env.mario.reset(options={"targets": [Target.parse(stage)]})
    observation = env.first_observations([0])
    for _ in range(steps):
        observation, *_, info = env.step(player.act(observation))
    drawn = agent.policy.perceive({k: torch.tensor(v[None]) for k, v in observation.items()})
    grids = {"the eye's": drawn["sketch"][0, 0].numpy(), "RAM's": info[EXAMPLES]["sketch"][0]}

    figure = Figure(figsize=(10, 2.9), layout="constrained")
    rows = [["pixels", "pixels", *(f"{name} {layer}" for layer in Layer)] for name in grids]
    panels = figure.subplot_mosaic(rows, subplot_kw={"xticks": [], "yticks": []})  # type: ignore
    panels["pixels"].imshow(np.ascontiguousarray(observation["pixels"][0, ..., -1]))
    panels["pixels"].set_title(f"pixels, in {stage}")
    for name, grid in grids.items():
        panels[f"{name} 0"].set_ylabel(name)
        for layer in Layer:
            panels[f"{name} {layer}"].imshow(grid[layer] / ONE, "RdBu", vmin=-1.2, vmax=1.2)
            panels[f"the eye's {layer}"].set_title(layer.name.lower())
    figure.savefig(DOCS / "sketch.png")


if __name__ == "__main__":
    parts: list[Callable[..., None]] = [views, overlay, game, generalist, sketch]
    tyro.extras.subcommand_cli_from_dict({part.__name__: part for part in parts})
