"""Playing whole episodes, from the true start, to see how good a policy is."""

import zlib
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from mario.agent import Agent
from mario.rl.device import acting_threads
from mario.rl.policy import Policy

WAVE = 16  # episodes played side by side


@dataclass(frozen=True)
class Episode:
    end: str  # clear, death, stall or timeout
    x: int  # where it ended
    stage: str  # and in which stage
    score: float  # the sum of the standard reward
    # These two are enough to play it again.
    seed: int = field(repr=False)
    actions: list[int] = field(repr=False)
    fingerprint: int = field(repr=False)  # of all that the policy saw

    @property
    def cleared(self) -> bool:
        return self.end == "clear"

    @property
    def steps(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class EvalResult:
    episodes: list[Episode]
    checkpoint: Path | None = None
    video: Path | None = None

    @property
    def clear_rate(self) -> float:
        return fmean(episode.cleared for episode in self.episodes)

    @property
    def mean_score(self) -> float:
        return fmean(episode.score for episode in self.episodes)

    @property
    def distinct(self) -> int:
        """How many different trajectories the episodes are."""
        return len({episode.fingerprint for episode in self.episodes})

    def as_json(self) -> dict[str, Any]:
        keys = ("cleared", "end", "x", "steps", "score", "stage")
        return {
            "clear_rate": self.clear_rate,
            "mean_score": self.mean_score,
            "distinct": self.distinct,
            "checkpoint": self.checkpoint,
            "video": self.video,
            "episodes": [{key: getattr(each, key) for key in keys} for each in self.episodes],
        }


def evaluate(
    agent: Agent, protocol: str, episodes: int, seed: int, sample: bool = False
) -> EvalResult:
    """Episode i gets the noise of `seed + i`. Each plays to its end, so none is left out."""
    generator = torch.Generator().manual_seed(seed) if sample else None
    played: list[Episode] = []
    while (left := episodes - len(played)) > 0:
        env = agent.build_env(min(left, WAVE), protocol, autoreset=False)
        with closing(env), acting_threads(agent.policy, env.num_envs):
            played += _play_wave(agent.policy, env, seed + len(played), generator)
    return EvalResult(played)


def _play_wave(
    policy: Policy, env: VectorEnv, seed: int, generator: torch.Generator | None
) -> list[Episode]:
    observation, _ = env.reset(seed=seed)
    playing = list(range(env.num_envs))
    actions: list[list[int]] = [[] for _ in playing]
    scores, fingerprints = np.zeros(env.num_envs), [0] * env.num_envs
    finished = {}
    while playing:
        chosen = policy.act(observation, generator)
        observation, rewards, terminated, truncated, info = env.step(chosen)
        scores += rewards
        for i in playing:
            actions[i].append(int(chosen[i]))
            for part in observation.values():
                fingerprints[i] = zlib.crc32(part[i : i + 1], fingerprints[i])
            if terminated[i] or truncated[i]:
                end, x, score = info["end"][i], int(info["x_pos"][i]), float(scores[i])
                stage = f"{info['world'][i]}-{info['stage'][i]}"
                finished[i] = Episode(end, x, stage, score, seed + i, actions[i], fingerprints[i])
        playing = [i for i in playing if i not in finished]
    return [finished[i] for i in sorted(finished)]
