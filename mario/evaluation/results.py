"""What an evaluation found: its episodes, their sums, and those in words and in JSON."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from mario.base import intervals
from mario.base.notebook import embedded
from mario.envs.smb.targets import is_level
from mario.envs.task import Ending, Replay

MOST_EPISODES_LISTED = 20
TABLE_WIDTH = 100  # characters


@dataclass(frozen=True, kw_only=True)
class Episode(Ending):
    target: str
    score: float  # the sum of the task's own rewards
    replay: Replay = field(repr=False)
    fingerprint: int = field(repr=False)  # of all that the policy saw

    @property
    def cleared(self) -> bool:
        return self.end == "clear"

    @property
    def steps(self) -> int:
        return len(list(self.replay.actions))


@dataclass(frozen=True)
class EvalResult:
    episodes: list[Episode]
    checkpoint: Path | None = None
    video: Path | None = None
    # What `mario eval` played.
    policy: str | None = None  # whose it is, in words
    shipped: bool = False  # whether a shipped policy took any part
    target: str | None = None
    protocol: str | None = None

    @property
    def clear_rate(self) -> float:
        return fmean(episode.cleared for episode in self.episodes)

    @property
    def mean_score(self) -> float:
        return fmean(episode.score for episode in self.episodes)

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """The 95% interval of the clear rate in Mario, and of the mean score in other tasks."""
        if self.episodes[0].stage is None:
            return intervals.student([episode.score for episode in self.episodes])
        clears = sum(episode.cleared for episode in self.episodes)
        return intervals.wilson(clears, len(self.episodes))

    @property
    def distinct(self) -> int:
        """How many different trajectories the episodes are."""
        return len({episode.fingerprint for episode in self.episodes})

    @property
    def stage_rates(self) -> dict[str, float]:
        """Each stage's clear rate, if several were played."""
        played = Counter(episode.target for episode in self.episodes)
        cleared = Counter(episode.target for episode in self.episodes if episode.cleared)
        return (
            {stage: cleared[stage] / played[stage] for stage in played} if len(played) > 1 else {}
        )

    @property
    def stages(self) -> list[dict[str, Any]]:
        return [{"stage": stage, "clear_rate": rate} for stage, rate in self.stage_rates.items()]

    def as_json(self) -> dict[str, Any]:
        keys = ["cleared", "end", "x", "steps", "score", "stage"]
        if self.episodes[0].stages_cleared is not None:
            keys += ["stages_cleared", "lives_lost"]
        return ({"stages": self.stages} if self.stages else {}) | {
            "clear_rate": self.clear_rate,
            "mean_score": self.mean_score,
            "interval": list(self.interval),
            "distinct": self.distinct,
            "target": self.target,
            "protocol": self.protocol,
            "policy": self.policy,
            "shipped": self.shipped,
            "checkpoint": self.checkpoint,
            "video": self.video,
            "episodes": [{key: getattr(each, key) for key in keys} for each in self.episodes],
        }

    def _repr_html_(self) -> str:
        """In a notebook: the words, and the video."""
        return embedded(self.describe(), self.video)

    def describe(self) -> str:
        count, in_mario, lines = len(self.episodes), self.episodes[0].stage is not None, []
        for number, episode in enumerate(self.episodes if count <= MOST_EPISODES_LISTED else (), 1):
            place = f"{episode.end} at x {episode.x} of {episode.stage}, " if in_mario else ""
            lines.append(f"Episode {number}: {place}{episode.steps} steps, score {episode.score:g}")
        if self.stage_rates:
            lines.append(stage_table(self.stage_rates))
        if self.episodes[0].stages_cleared is not None:
            stages = [episode.stages_cleared or 0 for episode in self.episodes]
            lines.append(
                f"A game cleared {fmean(stages):.1f} stages on average, and {max(stages)} at best."
            )
        low, high = self.interval
        varies = self.distinct > 1  # or else an interval would tell nothing
        mean = f"Mean score {self.mean_score:g}."
        if in_mario:
            ends = Counter(episode.end for episode in self.episodes)
            failures = "".join(f", {end} {ends[end]}" for end in sorted(ends) if end != "clear")
            rate = f"Cleared {ends['clear']} of {count} ({self.clear_rate:.0%}){failures}."
            lines += [f"{rate} 95% interval: {low:.0%} to {high:.0%}." if varies else rate, mean]
        else:
            lines.append(f"{mean} 95% interval: {low:,.1f} to {high:,.1f}." if varies else mean)
        if count > 1 and self.distinct == 1:
            advice = " For a rate that means something, use --protocol delayed or sticky."
            lines.append(f"All {count} episodes are one trajectory.{advice if in_mario else ''}")
        elif count > 1:
            lines.append(f"They are {self.distinct} distinct trajectories.")
        if self.policy:
            lines.append(f"Played {self.target} ({self.protocol}) with {self.policy}.")
        if self.video:
            lines.append(f"Video: {self.video}")
        return "\n".join(lines)


def stage_table(rates: dict[str, float]) -> str:
    """A line for each world. Levels follow in their own order, as many to a line as fit."""
    worlds: dict[str, list[str]] = {}
    for stage, rate in sorted(rates.items()):
        if not is_level(stage):
            worlds.setdefault(stage.partition("-")[0], []).append(f"{stage} {rate:>4.0%}")
    rows = list(worlds.values())
    if levels := [level for level in rates if is_level(level)]:
        width = max(map(len, levels))
        cells = [f"{level:<{width}} {rates[level]:>4.0%}" for level in levels]
        across = max(TABLE_WIDTH // (len(cells[0]) + 3), 1)
        rows += [cells[first : first + across] for first in range(0, len(cells), across)]
    return "\n".join("   ".join(cells) for cells in rows)
