"""A film of learning: one stage, played by the policy at several points of a run."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mario.base.console import say
from mario.envs.task import Film, Replay
from mario.evaluation import overlay, video
from mario.evaluation.episodes import evaluate
from mario.nes.sound import Samples
from mario.training.run import Run

FIRST_GAP = 2048  # steps; each gap is twice the one before
MOST_CLIPS, SECONDS_OF_A_FAILURE = 7, 15


class Timelapse:
    def __init__(self, run: Run[Any, Any]) -> None:
        self._run, self._due = run, run.counters.steps
        self._clips: list[tuple[int, str, Replay]] = []  # each one's step, target and episode

    def note(self) -> None:
        """Keep an episode, if one is due. Its actions are sampled, as they are in training."""
        run, step = self._run, self._run.counters.steps
        if step >= self._due:
            self._keep(sample=True)
            self._due = step + max(step - run.start_step, FIRST_GAP)

    def write(self, path: Path) -> None:
        """Some of those episodes, evenly chosen, and then a greedy one of the last policy."""
        chosen = np.linspace(0, len(self._clips) - 1, min(len(self._clips), MOST_CLIPS - 1))
        self._clips = [self._clips[round(index)] for index in chosen]
        self._keep(sample=False)
        agents = [self._run.agent.on(target) for _, target, _ in self._clips]
        films = [
            agent.task.film(agent.env_settings(None), agent.emulation, replay)
            for agent, (*_, replay) in zip(agents, self._clips, strict=True)
        ]
        if films[0] is None:
            say(f"{agents[0].task.name} has no rgb_array render mode, so there is no film.")
            return
        joined = Film.with_sound(films[0].fps, self._shots([film for film in films if film]))
        video.write(joined, path)
        say(f"Film of learning: {path}")

    def _keep(self, sample: bool) -> None:
        agent, step = self._run.agent, self._run.counters.steps
        (episode,) = evaluate(agent, agent.env_settings(None).protocol, 1, step, sample).episodes
        self._clips.append((step, agent.task.name, episode.replay))

    def _shots(self, films: list[Film]) -> Iterator[tuple[np.ndarray, Samples]]:
        for film, (step, *_) in zip(films, self._clips, strict=True):
            most = None if film is films[-1] else round(SECONDS_OF_A_FAILURE * film.fps)
            for frame in islice(film.frames, most):
                captioned = cv2.copyMakeBorder(frame, 0, 24, 0, 0, cv2.BORDER_CONSTANT)
                overlay.write(captioned, f"after {step:,} steps", 8, len(captioned) - 8)
                yield captioned, film.sound()
