"""What an evaluation found: its episodes, their sums, and those in words and in JSON."""

from collections import Counter, defaultdict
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
    seconds: float | None = None  # of a NES game: the time that it would take on a console
    points: int | None = None  # in Mario, as its screen shows them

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
        return {stage: each.clear_rate for stage, each in self._by_stage().items()}

    @property
    def stages(self) -> list[dict[str, Any]]:
        return [
            {"stage": stage, "clear_rate": each.clear_rate, "interval": list(each.interval)}
            for stage, each in self._by_stage().items()
        ]

    def as_json(self) -> dict[str, Any]:
        keys = ["cleared", "end", "x", "steps", "score", "stage"]
        optional = "seconds", "points", "stages_cleared", "lives_lost"
        keys += [key for key in optional if getattr(self.episodes[0], key) is not None]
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
            line = f"Episode {number}: {place}{episode.steps} steps, score {episode.score:g}"
            if episode.seconds is not None:
                line += f", time {_clock(episode.seconds)}"
            if episode.points is not None:
                line += f", {episode.points:,} points"
            lines.append(line)
        if stages := self._by_stage():
            spans = {stage: each._span() for stage, each in stages.items()}
            lines.append(stage_table(self.stage_rates, spans))
            if any(spans.values()):
                lines.append("In brackets is each rate's 95% interval.")
        if self.episodes[0].stages_cleared is not None:
            counts = [episode.stages_cleared or 0 for episode in self.episodes]
            lines.append(
                f"A game cleared {fmean(counts):.1f} stages on average, and {max(counts)} at best."
            )
        if count > 1 and not stages:
            lines += self._records()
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

    def _by_stage(self) -> dict[str, "EvalResult"]:
        """Nothing, unless several were played."""
        played = defaultdict[str, list[Episode]](list)
        for episode in self.episodes:
            played[episode.target].append(episode)
        return {stage: EvalResult(each) for stage, each in played.items() if len(played) > 1}

    def _span(self) -> str:
        """The clear rate's interval, for a table. One trajectory's would tell nothing."""
        low, high = self.interval
        if low is None or self.distinct == 1 or self.episodes[0].stage is None:
            return ""
        return f" ({100 * low:.0f}-{high:.0%})"

    def _records(self) -> list[str]:
        """Time is of the clears alone, since a failure is quick for the wrong reason."""
        lines = []
        if times := [each.seconds for each in self.episodes if each.cleared and each.seconds]:
            mean, least = _clock(fmean(times)), _clock(min(times))
            lines.append(f"A clear took {mean} of play on average, and {least} at best.")
        if points := [each.points for each in self.episodes if each.points is not None]:
            lines.append(
                f"Points were {fmean(points):,.0f} on average, and {max(points):,} at best."
            )
        return lines


def _clock(seconds: float) -> str:
    """As in 4:54.6."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def stage_table(rates: dict[str, float], notes: dict[str, str] | None = None) -> str:
    """A line for each world. Levels follow in their own order, as many to a line as fit."""
    notes = notes or {}
    room = max(map(len, notes.values()), default=0)
    shown = {stage: f"{rate:>4.0%}{notes.get(stage, ''):<{room}}" for stage, rate in rates.items()}
    worlds: dict[str, list[str]] = {}
    for stage in sorted(rates):
        if not is_level(stage):
            worlds.setdefault(stage.partition("-")[0], []).append(f"{stage} {shown[stage]}")
    rows = list(worlds.values())
    if levels := [level for level in rates if is_level(level)]:
        width = max(map(len, levels))
        cells = [f"{level:<{width}} {shown[level]}" for level in levels]
        across = max(TABLE_WIDTH // (len(cells[0]) + 3), 1)
        rows += [cells[first : first + across] for first in range(0, len(cells), across)]
    return "\n".join("   ".join(cells).rstrip() for cells in rows)
