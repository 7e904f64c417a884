"""Playing whole episodes, from the true start, to see how good a policy is."""

import zlib
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from mario.agent.agent import Agent
from mario.agent.per_stage import PerStageAgent, PerStagePlayer
from mario.algorithms.rollout import info_of
from mario.envs.task import Ending, Replay, Task
from mario.models.device import threads_for
from mario.models.policy import Player

WAVE = 32  # episodes played side by side
MOST_EPISODES_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class Episode(Ending):
    score: float  # the sum of the task's own rewards
    replay: Replay = field(repr=False)
    fingerprint: int = field(repr=False)  # of all that the policy saw

    @property
    def cleared(self) -> bool:
        return self.end == "clear"

    @property
    def steps(self) -> int:
        return len(self.replay.actions)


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

    def describe(self) -> str:
        count, in_mario, lines = len(self.episodes), self.episodes[0].stage is not None, []
        for number, episode in enumerate(self.episodes if count <= MOST_EPISODES_LISTED else (), 1):
            place = f"{episode.end} at x {episode.x} of {episode.stage}, " if in_mario else ""
            lines.append(f"Episode {number}: {place}{episode.steps} steps, score {episode.score:g}")
        if in_mario:
            ends = Counter(episode.end for episode in self.episodes)
            failures = "".join(f", {end} {ends[end]}" for end in sorted(ends) if end != "clear")
            lines.append(f"Cleared {ends['clear']} of {count} ({self.clear_rate:.0%}){failures}.")
        lines.append(f"Mean score {self.mean_score:g}.")
        if count > 1 and self.distinct == 1:
            advice = " For a rate that means something, use --protocol delayed or sticky."
            lines.append(f"All {count} episodes are one trajectory.{advice if in_mario else ''}")
        elif count > 1:
            lines.append(f"They are {self.distinct} distinct trajectories.")
        if self.video:
            lines.append(f"Video: {self.video}")
        return "\n".join(lines)


class Evaluator:
    """Keeps its emulators from one evaluation to the next, since starting them takes a while."""

    def __init__(self, agent: Agent | PerStageAgent) -> None:
        self._agent = agent
        self._envs: dict[tuple[str, int], VectorEnv] = {}

    def evaluate(self, protocol: str, episodes: int, seed: int, sample: bool = False) -> EvalResult:
        """Episode i gets the noise of `seed + i`. Each plays to its end, so none is left out."""
        agent, played = self._agent, list[Episode]()
        generator = torch.Generator().manual_seed(seed) if sample else None
        while size := min(episodes - len(played), WAVE):
            with threads_for(agent.policy, size):
                env = self._env(protocol, size)
                player = agent.player(env, generator)
                played += _play_wave(player, agent.task, env, seed + len(played))
        return EvalResult(played)

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()

    def _env(self, protocol: str, size: int) -> VectorEnv:
        agent = self._agent
        if not agent.task.deterministic:  # it may carry state over a reset
            self.close()
        if (protocol, size) not in self._envs:
            settings = agent.env_settings(protocol)
            self._envs[protocol, size] = agent.task.make_env(settings, agent.emulation, size, True)
        return self._envs[protocol, size]


def evaluate(
    agent: Agent | PerStageAgent, protocol: str, episodes: int, seed: int, sample: bool = False
) -> EvalResult:
    with closing(Evaluator(agent)) as evaluator:
        return evaluator.evaluate(protocol, episodes, seed, sample)


def _play_wave(
    player: Player | PerStagePlayer, task: Task, env: VectorEnv, seed: int
) -> list[Episode]:
    observation, _ = env.reset(seed=seed)
    playing = list(range(env.num_envs))
    actions: list[list[Any]] = [[] for _ in playing]
    scores, fingerprints = np.zeros(env.num_envs), [0] * env.num_envs
    finished = {}
    while playing:
        seen, chosen = observation, player.act(observation)
        observation, rewards, terminated, truncated, info = env.step(chosen)
        scores += rewards
        for i in playing:
            actions[i].append(chosen[i])
            for part in seen.values():
                fingerprints[i] = zlib.crc32(part[i : i + 1], fingerprints[i])
            if terminated[i] or truncated[i]:
                score, last = float(scores[i]), info_of(info.get("final_info", info), i)
                ending, replay = (
                    task.ending(last, score, terminated[i]),
                    Replay(seed + i, actions[i]),
                )
                finished[i] = Episode(
                    **vars(ending), score=score, replay=replay, fingerprint=fingerprints[i]
                )
        playing = [i for i in playing if i not in finished]
    return [finished[i] for i in sorted(finished)]
