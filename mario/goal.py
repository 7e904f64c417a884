"""When training is finished: `--until`."""

from collections.abc import Callable
from dataclasses import dataclass

from mario.errors import MarioError

SCREENING_EPISODES = 32
CONFIRMING_EPISODES = 100
RATE_CHECK_SPACING = 25  # a rate costs far more to measure than a clear, so it is measured less

# Plays greedy episodes under a protocol, on seeds not used before. Returns the clear rate.
Measure = Callable[[str, int], float]


@dataclass(frozen=True)
class Verdict:
    cleared: bool  # the policy is worth keeping as the run's clear
    met: bool


@dataclass(frozen=True)
class Goal:
    stops: bool = True
    rate: float | None = None  # under `sticky`; without it, one clear from the standard start

    @classmethod
    def parse(cls, until: str | float) -> "Goal":
        if until in ("clear", "never"):
            return cls(stops=until == "clear")
        try:
            if 0 < float(until) <= 1:
                return cls(rate=float(until))
        except ValueError:
            pass
        raise MarioError(
            f"Unknown goal {until!r}. --until takes clear, never, or a rate above 0 and up to 1."
        )

    @property
    def spacing(self) -> int:
        """Multiplies the updates between evaluations."""
        return 1 if self.rate is None else RATE_CHECK_SPACING

    def judge(self, measure: Measure) -> Verdict:
        cleared = measure("fixed", 1) == 1
        if self.rate is None:
            return Verdict(cleared, met=cleared)
        # Screening often enough passes by luck, so only fresh seeds can confirm.
        met = all(
            measure("sticky", episodes) >= self.rate
            for episodes in (SCREENING_EPISODES, CONFIRMING_EPISODES)
        )
        return Verdict(cleared or met, met)
