"""Scoreboards: what is counted, logged and shown of episodes, for each kind of task."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from mario.algorithms.interface import FinishedEpisode
from mario.evaluation.results import EvalResult
from mario.training.metrics import Row

RECENT_EPISODES = 100


@dataclass
class Scores:
    recent_scores: list[float] = field(default_factory=list)

    @property
    def hopeful(self) -> bool:
        """Whether a check has a chance of meeting the goal."""
        return True

    def record(self, episodes: list[FinishedEpisode]) -> Row:
        """Count training episodes, and give their figures for the metrics."""
        self.recent_scores += [episode.reward for episode in episodes]
        del self.recent_scores[:-RECENT_EPISODES]
        return {"mean_score": fmean(episode.reward for episode in episodes)} if episodes else {}

    def shown(self) -> dict[str, str]:
        return {"score": f"{fmean(self.recent_scores):.1f}" if self.recent_scores else "-"}

    def check(self, protocol: str, result: EvalResult) -> tuple[Row, str]:
        """An evaluation's further figures for the metrics, and its outcome in a few words."""
        return {}, f"{result.mean_score:.1f}"


@dataclass
class Clears:
    best_x: int = 0
    recent_clears: list[bool] = field(default_factory=list)

    @property
    def hopeful(self) -> bool:
        return any(self.recent_clears)

    def record(self, episodes: list[FinishedEpisode]) -> Row:
        ends = [int(episode.info["x_pos"]) for episode in episodes]
        self.best_x = max([self.best_x, *ends])
        cleared = [bool(episode.info["end"] == "clear") for episode in episodes]
        self.recent_clears += cleared
        del self.recent_clears[:-RECENT_EPISODES]
        row: Row = {"best_x": self.best_x, "clear_rate": fmean(self.recent_clears or [0])}
        if episodes:  # their reward is training's own, and not the score that evaluation gives
            reward = fmean(episode.reward for episode in episodes)
            row |= {"mean_reward": reward, "mean_x": fmean(ends), "ends": ends, "cleared": cleared}
        return row

    def shown(self) -> dict[str, str]:
        return {"best x": str(self.best_x), "clear rate": f"{fmean(self.recent_clears or [0]):.0%}"}

    def check(self, protocol: str, result: EvalResult) -> tuple[Row, str]:
        first, *others = result.episodes
        words = f"{result.clear_rate:.0%} {protocol}" if others else f"{first.end} at {first.x}"
        row: Row = {"mean_x": fmean(episode.x or 0 for episode in result.episodes)}
        if rates := result.stage_rates:
            row["stages"] = rates
        if first.stages_cleared is not None:
            row["lost_in"] = Counter(each.stage for each in result.episodes if not each.cleared)
        return row, words


Scoreboard = Scores | Clears
SCOREBOARDS: dict[str, type[Scoreboard]] = {"score": Scores, "clear": Clears}
