"""Scoreboards: what is counted, logged and shown of episodes, for each kind of goal."""

from statistics import fmean

from mario.agent.progress import Counters
from mario.algorithms.interface import FinishedEpisode
from mario.evaluation.results import EvalResult
from mario.training.metrics import Row

RECENT_EPISODES = 100


class Scores:
    def record(self, counters: Counters, episodes: list[FinishedEpisode]) -> Row:
        """Add training episodes to the counters, and give their figures for the metrics."""
        counters.recent_scores += [episode.reward for episode in episodes]
        del counters.recent_scores[:-RECENT_EPISODES]
        return {"mean_score": fmean(episode.reward for episode in episodes)} if episodes else {}

    def shown(self, counters: Counters) -> dict[str, str]:
        return {"score": f"{fmean(counters.recent_scores):.1f}" if counters.recent_scores else "-"}

    def check(self, protocol: str, result: EvalResult) -> tuple[Row, str]:
        """An evaluation's further figures for the metrics, and its outcome in a few words."""
        return {}, f"{result.mean_score:.1f}"


class Clears:
    def record(self, counters: Counters, episodes: list[FinishedEpisode]) -> Row:
        ends = [int(episode.info["x_pos"]) for episode in episodes]
        counters.best_x = max([counters.best_x, *ends])
        counters.recent_clears += [episode.info["end"] == "clear" for episode in episodes]
        del counters.recent_clears[:-RECENT_EPISODES]
        row: Row = {"best_x": counters.best_x, "clear_rate": fmean(counters.recent_clears or [0])}
        if episodes:  # their reward is training's own, and not the score that evaluation gives
            reward = fmean(episode.reward for episode in episodes)
            row |= {"mean_reward": reward, "mean_x": fmean(ends), "ends": ends}
        return row

    def shown(self, counters: Counters) -> dict[str, str]:
        rate = fmean(counters.recent_clears or [0])
        return {"best x": str(counters.best_x), "clear rate": f"{rate:.0%}"}

    def check(self, protocol: str, result: EvalResult) -> tuple[Row, str]:
        first, *others = result.episodes
        words = f"{result.clear_rate:.0%} {protocol}" if others else f"{first.end} at {first.x}"
        return {"mean_x": fmean(episode.x or 0 for episode in result.episodes)}, words


SCOREBOARDS: dict[str, Scores | Clears] = {"score": Scores(), "clear": Clears()}
