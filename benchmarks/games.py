"""Training on Super Mario Bros. 3 and Tetris, with their shipped game files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

import mario
from benchmarks.processes import run_json, scratch_run
from mario.envs.nes.task import NesTask
from mario.envs.task import Emulation, EnvSettings

EPISODES = 100


def main(
    roms: Path = Path("build/roms"),
    seeds: tuple[int, ...] = (0, 1, 2),
    only: tuple[str, ...] = ("clear", "score"),
) -> None:
    """docs/games.md says how to fetch the ROMs. `only` may also have `robust`."""
    smb3, tetris = roms / "super-mario-bros-3.nes", roms / "Tetris.nes"
    commands = {
        "clear": (smb3, ""),
        "robust": (smb3, "--guide search --until 0.9 --steps 1100k"),
        "score": (tetris, "--until-score 100"),
    }
    print("| mario train | seed | solved by | steps | search steps | CPU seconds ", end="")
    print("| under `sticky` | random play |\n" + "|---" * 8 + "|")
    for rom, flags in map(commands.__getitem__, only):
        chance = _in_words(rom == smb3, *random_play(rom))
        for seed in seeds:
            with scratch_run() as train:
                run = run_json("-m", "mario", *train, rom, *flags.split(), "--seed", seed)
                played = mario.evaluate(
                    run["checkpoint"], protocol="sticky", episodes=EPISODES, no_video=True
                )
            cells = [f"{rom.name} {flags}", str(seed), run["method"] if run["solved"] else "-"]
            cells += [f"{run[key]:,.0f}" for key in ("steps", "search_steps", "cpu_seconds")]
            cells += [_in_words(rom == smb3, played.clear_rate, played.mean_score), chance]
            print("|", " | ".join(cells), "|", flush=True)


def random_play(rom: Path) -> tuple[float, float]:
    """The clear rate and the mean score, with each of the game's actions as likely as another."""
    task = NesTask(str(rom))
    settings = task.fitted(EnvSettings(protocol="sticky"))
    env = task.make_env(replace(settings, reward="standard"), Emulation(), EPISODES, True)
    env.reset(seed=0)
    env.action_space.seed(0)
    scores, over = np.zeros(EPISODES), np.zeros(EPISODES, bool)
    while not over.all():
        _, rewards, terminated, truncated, info = env.step(env.action_space.sample())
        scores, over = scores + rewards, terminated | truncated
    return float(np.mean(info["end"] == "clear")), scores.mean()


def _in_words(can_clear: bool, clear_rate: float, score: float) -> str:
    return f"{clear_rate:.0%} cleared" if can_clear else f"score {score:.1f}"


if __name__ == "__main__":
    tyro.cli(main)
