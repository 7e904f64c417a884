"""Goals: when training is finished, and how a check of the policy is judged."""

from collections.abc import Callable
from dataclasses import dataclass

from mario.agent.progress import Record
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, Settings
from mario.envs.task import Task
from mario.evaluation.results import EvalResult

RATE_EPISODES = (32, 100)  # to screen, and to confirm
# These multiply the steps between checks: while no training episode clears, and after a check did.
HOPELESS_SPACING, CLEARED_SPACING = 8, 25

# Plays greedy episodes under a protocol, on seeds not used before.
Measure = Callable[[str, int], EvalResult]


@dataclass(frozen=True)
class Verdict:
    cleared: bool  # the policy may be kept as the run's clear
    met: bool
    record: Record | None = None  # from a confirming check, if there was one


def parse_rate(until: str | float) -> float | None:
    if until in ("clear", "never"):
        return None
    text = str(until).strip()
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 < rate <= 1:
            return rate
    except ValueError:
        pass
    raise MarioError(
        f"Unknown goal {until!r}. --until takes clear, never, or a rate above 0 and up to 1, "
        "such as 0.9 or 90%."
    )


@dataclass(frozen=True)
class ClearGoal:
    """One clear from the standard start, and perhaps a clear rate under `sticky`."""

    rate: float | None = None
    best_rate: float = 0.0  # of the clear that is kept

    def spacing(self, last: Verdict, recent_clears: list[bool]) -> int:
        """A multiple of the steps between checks, which would else take much of the time."""
        return CLEARED_SPACING if last.cleared else 1 if any(recent_clears) else HOPELESS_SPACING

    def judge(self, measure: Measure) -> Verdict:
        cleared = measure("fixed", 1).clear_rate == 1
        if self.rate is None or not cleared:
            return Verdict(cleared, met=cleared)
        screening, confirming = RATE_EPISODES
        screened = measure("sticky", screening).clear_rate
        if not screened or screened < min(self.rate, self.best_rate):
            return Verdict(cleared, met=False)
        # Screening often enough passes by luck, so only fresh seeds can confirm a goal or a record.
        rate = measure("sticky", confirming).clear_rate
        return Verdict(cleared, min(screened, rate) >= self.rate, Record("sticky_rate", rate))


@dataclass(frozen=True)
class ScoreGoal:
    """A mean score. With none to reach, it only measures."""

    score: float | None
    protocol: str
    settings: EvaluationSettings

    def spacing(self, last: Verdict, recent_clears: list[bool]) -> int:
        return 1

    def judge(self, measure: Measure) -> Verdict:
        for episodes in (self.settings.episodes, self.settings.confirming_episodes):
            reached = measure(self.protocol, episodes).mean_score
            if self.score is None or reached < self.score:
                return Verdict(cleared=False, met=False)
        return Verdict(cleared=True, met=True, record=Record("score", reached))


@dataclass(frozen=True)
class StagesGoal:
    """One network's: a mean rate under `varied`, or else every stage cleared when it has annealed.

    Its latest weights are its best, so it keeps no clear beside them.
    """

    rate: float | None
    annealed: bool
    settings: EvaluationSettings

    def spacing(self, last: Verdict, recent_clears: list[bool]) -> int:
        return 1

    def judge(self, measure: Measure) -> Verdict:
        result = measure("varied", self.settings.episodes)
        if self.rate is None:
            rates = result.stage_rates.values() or [result.clear_rate]
            return Verdict(cleared=False, met=self.annealed and all(rates))
        if result.clear_rate >= self.rate:
            result = measure("varied", self.settings.confirming_episodes)
        return Verdict(cleared=False, met=result.clear_rate >= self.rate)


Goal = ClearGoal | ScoreGoal | StagesGoal


@dataclass(frozen=True)
class Until:
    """What a command asks of a run, from which each lesson's goal follows."""

    rate: float | None = None
    score: float | None = None
    stops: bool = True  # when the goal is met

    def goal(self, task: Task, settings: Settings, step: int, best_rate: float) -> Goal:
        if settings.stages:
            return StagesGoal(self.rate, step >= settings.ppo.span(0).stop, settings.evaluation)
        wishes = settings.curriculum[settings.lesson].until_score, self.score, task.threshold
        score = next((wish for wish in wishes if wish is not None), None)
        if task.goal == "clear" and score is None:
            return ClearGoal(self.rate, best_rate)
        practised = settings.env.protocol
        protocol = practised if practised in task.protocols else task.protocols[0]
        return ScoreGoal(score, protocol, settings.evaluation)
