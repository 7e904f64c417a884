"""What `mario train` reports, in words and in JSON."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mario.base.console import duration
from mario.base.notebook import embedded
from mario.training.run_files import metrics_beside

METHODS = {
    "ppo": "PPO alone",
    "search+ppo": "PPO along a route",
    "imitation": "imitating a route",
    "distillation+ppo": "distillation and PPO",
    "dqn": "DQN",
    "q": "n-step Q-learning",
    "sarsa": "n-step Sarsa",
}


@dataclass(frozen=True)
class TrainResult:
    solved: bool
    steps: int  # the run's total
    start_step: int
    seconds: float  # of this call, evaluation included
    steps_per_second: float
    checkpoint: Path | None  # the clear if solved, else the latest; a dry run has none
    projected_seconds: float | None = None  # a dry run's estimate for the whole budget
    search_steps: int = 0  # the run's total; the budget and `steps` are the policy's own
    method: str = "ppo"  # what made the checkpoint's weights: one of METHODS
    updates: int = 0  # PPO's, in the whole run
    num_envs: int = 0
    sticky_rate: float | None = None
    teacher_steps: int = 0  # all teachers', whenever they were trained
    teacher_seconds: float = 0.0
    upload_failed: bool = False  # the last one of --push, which is of the result
    advice: str = ""  # not in the JSON

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "advice"}

    def _repr_html_(self) -> str:
        """In a notebook: the words, and the learning curve."""
        curve = self.checkpoint and metrics_beside(self.checkpoint).with_suffix(".png")
        return embedded(self.describe(), curve)

    def describe(self) -> str:
        if self.checkpoint is None:
            return (
                f"The environment and an update work, at about {self.steps_per_second:,.0f} "
                f"steps/s. The budget would take {duration(self.projected_seconds or 0)}, "
                "evaluation aside. Nothing was written."
            )
        method = METHODS.get(self.method, self.method)
        if self.solved and self.steps == self.start_step:
            lines = [
                f"Already solved at step {self.steps:,}, by {method}: {self.checkpoint}. "
                "Train on with --until never or a higher goal, or start again with --fresh."
            ]
        else:
            outcome = "Solved by" if self.solved else "The budget ran out, after training by"
            effort = [f"{self.steps:,} steps"]
            effort += [f"{self.updates:,} PPO updates"] if self.updates else []
            effort += [f"{self.search_steps:,} steps of search"] if self.search_steps else []
            effort += [duration(self.seconds), f"{self.steps_per_second:,.0f} steps/s"]
            lines = [f"{outcome} {method}: {', '.join(effort)}. Saved in {self.checkpoint}."]
        if self.sticky_rate is not None:
            lines.append(
                f"With sticky buttons and a delayed start, it clears {self.sticky_rate:.0%} of "
                "episodes."
            )
        if self.teacher_steps:
            time = duration(self.teacher_seconds)
            lines.append(f"Its teachers took {self.teacher_steps:,} steps and {time} of one core.")
        return "\n".join([*lines, *self.advice.splitlines()])
