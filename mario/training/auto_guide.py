"""`--guide auto`: PPO alone for as long as it gains ground, and then with search."""

from collections.abc import Callable
from typing import Any

from mario.algorithms.interface import Phase, Update
from mario.algorithms.ppo import PPO
from mario.base.console import say
from mario.config.settings import Settings
from mario.training.search_guide import SearchGuide
from mario.training.state import RunState

PATIENCE = 100_000  # steps
LEAST_GAIN = 32  # pixels; less is only a different death in the same place


class AutoGuide:
    """A Guide. Once search has joined in, the run is a guided one, and is stored as such."""

    def __init__(
        self, run: RunState, ppo: PPO, guided: Settings, make_ppo: Callable[[], PPO]
    ) -> None:
        """`ppo` is ready to play. `make_ppo` makes another, for the run's settings at the time."""
        self._run, self._ppo, self._guided, self._make_ppo = run, ppo, guided, make_ppo
        self._search: SearchGuide | None = None

    @property
    def optimizer(self) -> Any:
        return self._ppo.optimizer

    def algorithm(self) -> Phase:
        if self._search is None and (reason := self._reason_for_search()):
            self._join(reason)
        return self._search.algorithm() if self._search else self._ppo

    def review(self, update: Update) -> Update:
        if self._search:
            return self._search.review(update)
        guidance = self._run.guidance
        furthest = max((int(episode.info["x_pos"]) for episode in update.episodes), default=0)
        if furthest >= guidance.gain_x + LEAST_GAIN:
            guidance.gain_x, guidance.gain_step = furthest, self._run.counters.steps + update.steps
        return update

    def close(self) -> None:
        self._ppo.close()

    def _reason_for_search(self) -> str | None:
        run, waited = self._run, self._run.counters.steps - self._run.guidance.gain_step
        if run.cleared:
            return "PPO has cleared the stage, so it has no more ground to gain"
        if run.guidance.gain_x and waited >= PATIENCE:
            return f"PPO has got no further than x {run.guidance.gain_x} in {waited:,} steps"
        return None

    def _join(self, reason: str) -> None:
        run, guided = self._run, self._guided
        say(
            f"Step {run.counters.steps:,}: {reason}. Search joins in, and practice will have "
            f"{guided.num_envs} environments."
        )
        self._ppo.close()
        run.agent.settings = guided
        self._ppo = self._make_ppo()
        self._search = SearchGuide(run, self._ppo)
