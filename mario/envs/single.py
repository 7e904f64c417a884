"""A batch of one as a plain Gymnasium Env, for other trainers."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np

from mario.envs.wrappers.batches import Info
from mario.nes.console import Bytes


def _first(info: Info) -> Info:
    return {key: values.tolist()[0] for key, values in info.items() if not key.startswith("_")}


class SingleEnv(gymnasium.Env):
    """Its episodes wait for `reset`. It takes the arguments of its `batch_type`."""

    batch_type: ClassVar[Callable[..., Any]]

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._arguments = arguments
        self._batch = type(self).batch_type(
            1, autoreset=False, render_mode=render_mode, **arguments
        )
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space
        self.render_mode = render_mode
        self.metadata = type(self).metadata | {
            key: self._batch.metadata[key] for key in ("render_fps", "pixels")
        }

    @property
    def ram(self) -> Bytes:
        """[2048], read-only. It changes as the game goes on."""
        return self._batch.ram[0]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        observations, info = self._batch.reset(seed=seed)
        return observations[0], _first(info)

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, info = self._batch.step(np.ravel(action))
        return observations[0], rewards.item(), terminated.item(), truncated.item(), _first(info)

    def clone_state(self, include_rng: bool = False) -> Any:
        """A SaveState. With `include_rng`, the noise after a restore is the same too, as in ALE."""
        return self._batch.clone_state(0, include_rng)

    def restore_state(self, state: Any) -> tuple[Bytes, Info]:
        """Carry on from there. Returns the observation and the info, as `reset` does."""
        observations, info = self._batch.restore_state(0, state)
        return observations[0], _first(info)

    def render(self) -> Any:
        return self._batch.game.console.rgb()[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._batch.close()

    def __getstate__(self) -> Info:
        """A copy carries on from the same moment. On nes-py, which can't give one, it is new."""
        can_save = self._batch.game.console.shares_states
        return vars(self) | {"_batch": self.clone_state(include_rng=True) if can_save else None}

    def __setstate__(self, kept: Info) -> None:
        SingleEnv.__init__(self, kept["render_mode"], **kept["_arguments"])
        if kept["_batch"] is not None:
            self.restore_state(kept["_batch"])
        vars(self).update(kept, _batch=self._batch)
