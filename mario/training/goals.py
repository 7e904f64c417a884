"""When training is finished: `--until` and `--until-score`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, Settings
from mario.envs.task import Task

RATE_EPISODES = (32, 100)  # to screen, and to confirm
# These multiply the steps between checks: while no training episode clears, and after a check did.
HOPELESS_SPACING, CLEARED_SPACING = 8, 25


class Outcome(Protocol):
    @property
    def clear_rate(self) -> float: ...
    @property
    def mean_score(self) -> float: ...


# Plays greedy episodes under a protocol, on seeds not used before.
Measure = Callable[[str, int], Outcome]


@dataclass(frozen=True)
class Verdict:
    cleared: bool  # the policy is worth keeping as the run's clear
    met: bool
    rate: float = 0.0  # under sticky, if that was measured

    def improves_on(self, best_rate: float) -> bool:
        """Whether it should replace a clear of that rate. A confirmed rate always does."""
        return self.cleared and (self.rate >= best_rate or (self.met and self.rate > 0))


def parse_rate(until: str | float) -> float | None:
    if until in ("clear", "never"):
        return None
    try:
        if 0 < float(until) <= 1:
            return float(until)
    except ValueError:
        pass
    raise MarioError(
        f"Unknown goal {until!r}. --until takes clear, never, or a rate above 0 and up to 1."
    )


@dataclass(frozen=True)
class ClearGoal:
    """One clear from the standard start, and perhaps a clear rate under `sticky`."""

    rate: float | None = None
    best_rate: float = 0.0  # of the clear that is kept

    def spacing(self, last: Verdict, recent_clears: list[bool]) -> int:
        """Multiplies the steps between checks, which would else take a large share of the time."""
        return CLEARED_SPACING if last.cleared else 1 if any(recent_clears) else HOPELESS_SPACING

    def judge(self, measure: Measure) -> Verdict:
        cleared = measure("fixed", 1).clear_rate == 1
        if self.rate is None or not cleared:
            return Verdict(cleared, met=cleared)
        screening, confirming = RATE_EPISODES
        screened = rate = measure("sticky", screening).clear_rate
        # Screening often enough passes by luck, so only fresh seeds can confirm a goal or a record.
        if screened >= self.rate or screened > self.best_rate:
            rate = measure("sticky", confirming).clear_rate
        return Verdict(cleared, min(screened, rate) >= self.rate, rate)


@dataclass(frozen=True)
class ScoreGoal:
    """A mean score. With none to reach, it only measures."""

    score: float | None
    protocol: str
    settings: EvaluationSettings

    def spacing(self, last: Verdict, recent_clears: list[bool]) -> int:
        return 1

    def judge(self, measure: Measure) -> Verdict:
        def passes(episodes: int) -> bool:
            reached = measure(self.protocol, episodes).mean_score
            return self.score is not None and reached >= self.score

        met = passes(self.settings.episodes) and passes(self.settings.confirming_episodes)
        return Verdict(met, met)


Goal = ClearGoal | ScoreGoal


@dataclass(frozen=True)
class Until:
    """What a command asks of a run, from which each lesson's goal follows."""

    rate: float | None = None
    score: float | None = None
    stops: bool = True  # when the goal is met

    def goal(self, task: Task, settings: Settings, best_rate: float) -> Goal:
        wishes = settings.curriculum[settings.lesson].until_score, self.score, task.threshold
        score = next((wish for wish in wishes if wish is not None), None)
        if task.goal == "clear" and score is None:
            return ClearGoal(self.rate, best_rate)
        practised = settings.env.protocol
        protocol = practised if practised in task.protocols else task.protocols[0]
        return ScoreGoal(score, protocol, settings.evaluation)
