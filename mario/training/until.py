"""What a command asks a run to reach: `--until` and `--until-score`."""

from dataclasses import dataclass

from mario.base.errors import MarioError


@dataclass(frozen=True)
class Until:
    rate: float | None = None
    score: float | None = None
    stops: bool = True  # when the goal is met


def parse_rate(until: str | float | None) -> float | None:
    if until in (None, "clear", "never"):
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
