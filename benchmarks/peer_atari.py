"""Stable-Baselines3's PPO on an Atari game, with the RL Baselines3 Zoo's settings for Atari."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import ale_py
import gymnasium
import torch
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecFrameStack

from mario.base.files import replacing

ZOO_STEPS = 10_000_000  # over which the learning rate and the clipping range fall to 0
SECONDS_BETWEEN_SAVES = 60


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0  # of the processor, which the race gives one core
    scores: list[float] = field(default_factory=list)  # of whole games, unclipped


class Timekeeper(BaseCallback):
    """Notes each game's score, saves now and then, and stops the run when its time is spent."""

    def __init__(self, progress: Progress, seconds: float, path: Path) -> None:
        super().__init__()
        self._progress, self._seconds, self._path = progress, seconds, path
        self._began, self._saved = time.process_time() - progress.seconds, progress.seconds

    def _on_step(self) -> bool:
        progress, infos = self._progress, self.locals["infos"]
        progress.scores += [float(info["episode"]["r"]) for info in infos if "episode" in info]
        progress.steps, progress.seconds = self.num_timesteps, time.process_time() - self._began
        if progress.seconds >= self._saved + SECONDS_BETWEEN_SAVES:
            self._save()
        return progress.seconds < self._seconds

    def _on_training_end(self) -> None:
        self._save()

    def _save(self) -> None:
        """Not by `model.save`, whose files are pickles."""
        stored = {"parameters": self.model.get_parameters(), "progress": asdict(self._progress)}
        with replacing(self._path) as temporary:
            torch.save(stored, temporary)
        self._saved = self._progress.seconds


def zoo_ppo(game: str, seed: int) -> PPO:
    gymnasium.register_envs(ale_py)
    return PPO(
        "CnnPolicy",
        VecFrameStack(make_atari_env(f"{game}NoFrameskip-v4", n_envs=8, seed=seed), 4),
        learning_rate=LinearSchedule(2.5e-4, 0, 1),
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        clip_range=LinearSchedule(0.1, 0, 1),
        ent_coef=0.01,
        vf_coef=0.5,
        seed=seed,
        device="cpu",
    )


def main(game: str, minutes: float, path: Path) -> None:
    """Train for so long in all, carrying on from `path`, and print the progress as JSON."""
    stored = torch.load(path, weights_only=True) if path.exists() else None
    progress = Progress(**stored["progress"]) if stored else Progress()
    if progress.seconds < 60 * minutes and progress.steps < ZOO_STEPS:
        model = zoo_ppo(game, seed=progress.steps)
        if stored:
            model.set_parameters(stored["parameters"])
        model.num_timesteps, timekeeper = progress.steps, Timekeeper(progress, 60 * minutes, path)
        model.learn(ZOO_STEPS - progress.steps, timekeeper, reset_num_timesteps=False)
    print(json.dumps(asdict(progress)))


if __name__ == "__main__":
    tyro.cli(main)
