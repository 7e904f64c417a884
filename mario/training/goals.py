"""Goals: when training is finished, and how a check of the policy is judged."""

from dataclasses import dataclass, replace
from typing import Protocol

from mario.agent.progress import Measured, Record
from mario.config.settings import EvaluationSettings
from mario.evaluation.results import EvalResult

SCREENING_EPISODES = 32
# These multiply the steps between checks: while no training episode clears, and after a check did.
HOPELESS_SPACING, CLEARED_SPACING = 8, 25


class Measure(Protocol):
    def __call__(self, protocol: str, episodes: int, targets: tuple[str, ...] = ()) -> EvalResult:
        """Play greedy episodes of each target, by default the run's, on seeds not used before."""


@dataclass(frozen=True)
class Yardstick:
    """The episodes on which two policies are compared, and the figure that decides."""

    measure: Measured
    protocol: str
    episodes: int
    targets: tuple[str, ...] = ()

    def record(self, result: EvalResult) -> Record:
        value = result.mean_score if self.measure == "score" else result.clear_rate
        return Record(self.measure, value)


@dataclass(frozen=True)
class Verdict:
    met: bool = False
    keepable: bool = False  # the policy may be the kept one. In Mario, that takes a clear
    promising: bool = False  # it beat the kept one's record, so the two are compared now


class Goal:
    """By default a goal is checked at even intervals, and keeps no policy beside the latest."""

    @property
    def yardstick(self) -> Yardstick | None:
        return None

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        """`best` is the kept policy's record: None if none is kept, and -inf if it has none."""
        raise NotImplementedError

    def met_by(self, record: Record | None) -> bool:
        """Whether a kept policy with this record is known to meet the goal."""
        return False

    def spacing(self, last: Verdict) -> int:
        """A multiple of the steps between checks."""
        return 1


@dataclass(frozen=True)
class ClearGoal(Goal):
    """One clear from the standard start, and perhaps a clear rate under `sticky`."""

    rate: float | None
    settings: EvaluationSettings
    hopeful: bool = True  # a recent training episode has cleared

    @property
    def yardstick(self) -> Yardstick:
        return Yardstick("sticky_rate", "sticky", self.settings.confirming_episodes)

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        cleared = measure("fixed", 1).clear_rate == 1
        if self.rate is None or not cleared:
            return Verdict(met=cleared, keepable=cleared)
        best = max(best or 0, 0)
        screened = measure("sticky", SCREENING_EPISODES).clear_rate
        if not screened or screened < min(self.rate, best):
            return Verdict(keepable=True)
        # Screening often enough passes by luck, so only fresh seeds can confirm a goal or a record.
        rate = measure("sticky", self.settings.confirming_episodes).clear_rate
        return Verdict(min(screened, rate) >= self.rate, keepable=True, promising=rate > best)

    def met_by(self, record: Record | None) -> bool:
        return self.rate is None or (record is not None and record.value >= self.rate)

    def spacing(self, last: Verdict) -> int:
        """Checks would else take much of the time."""
        if not self.settings.stretch:
            return 1
        if last.keepable:
            return CLEARED_SPACING
        return 1 if self.hopeful else HOPELESS_SPACING


@dataclass(frozen=True)
class ScoreGoal(Goal):
    """A mean score. A policy is kept once one has reached it. With no score, it only measures."""

    score: float | None
    protocol: str
    settings: EvaluationSettings

    @property
    def yardstick(self) -> Yardstick:
        return Yardstick("score", self.protocol, self.settings.confirming_episodes)

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        for episodes in (self.settings.episodes, self.settings.confirming_episodes):
            reached = measure(self.protocol, episodes).mean_score
            if self.score is None or reached < self.score:
                return Verdict(keepable=best is not None)
        return Verdict(met=True, keepable=True, promising=best is None or reached > best)

    def met_by(self, record: Record | None) -> bool:
        return record is not None and self.score is not None and record.value >= self.score


@dataclass(frozen=True)
class ScoreOnAStage(Goal):
    """A mean score, on a task that can be cleared. What is kept is still the best clear."""

    score: ScoreGoal
    clear: ClearGoal

    @property
    def yardstick(self) -> Yardstick:
        return self.clear.yardstick

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        cleared = self.clear.judge(measure, best).keepable
        return Verdict(self.score.judge(measure, None).met, keepable=cleared)


@dataclass(frozen=True)
class StagesGoal(Goal):
    """A mean clear rate over several stages, or else a clear of each once the run has annealed."""

    rate: float | None
    annealed: bool
    protocol: str
    settings: EvaluationSettings
    games: int = 0  # whole games that each check also plays, only to show how many are won

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        result = measure(self.protocol, self.settings.episodes)
        if self.games:
            measure(self.protocol, self.games, ("game",))
        if self.rate is None:
            rates = result.stage_rates.values() or [result.clear_rate]
            return Verdict(met=self.annealed and all(rates))
        if result.clear_rate >= self.rate:
            result = measure(self.protocol, self.settings.confirming_episodes)
        return Verdict(met=result.clear_rate >= self.rate)


@dataclass(frozen=True)
class BestOnStages(StagesGoal):
    """The same goal, with the policy of the highest mean clear rate kept beside the latest."""

    @property
    def yardstick(self) -> Yardstick:
        return Yardstick("clear_rate", self.protocol, self.settings.episodes)

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        return replace(super().judge(measure, best), keepable=True)

    def met_by(self, record: Record | None) -> bool:
        return self.rate is None
