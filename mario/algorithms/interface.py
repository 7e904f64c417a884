"""What the runner asks of an algorithm, and what it is told in return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium.vector import VectorEnv

EnvMaker = Callable[[int], VectorEnv]  # of so many. It must pickle, to reach a worker


@dataclass(frozen=True)
class FinishedEpisode:
    reward: float
    steps: int
    info: dict[str, Any]  # the environment's last word on it

    def plain(self) -> "FinishedEpisode":
        """With only Python's own numbers and words in its info, for a worker to send.

        NumPy's are slow to pickle, and the rest may not pickle at all.
        """
        info = {
            key: value.item() if isinstance(value, np.generic) else value
            for key, value in self.info.items()
            if np.isscalar(value)
        }
        return FinishedEpisode(self.reward, self.steps, info)


@dataclass(frozen=True)
class Update:
    """An algorithm's report of one iteration."""

    steps: int
    episodes: list[FinishedEpisode]
    statistics: dict[str, float]
    worth_checking: bool = False  # the policy may meet the goal now, whatever the schedule says
    algorithm: str = "ppo"  # or imitation, dqn, q or sarsa


class Phase(Protocol):
    """One way to spend an iteration: an algorithm's own, or such as a search for a route."""

    def collect(self, most_steps: int) -> Any:
        """Gather a batch. A signal may cut this short, so it must leave the weights sound."""

    def update(self, batch: Any, step: int) -> Update | None:
        """Learn from a batch, at that step of the run. None if there was nothing to learn."""


class Algorithm(Phase, Protocol):
    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint must hold of it, beside the policy: tensors and primitives."""

    def load_state_dict(self, state_dict: dict[str, Any]) -> None: ...

    def close(self) -> None:
        """End its environments and processes."""
