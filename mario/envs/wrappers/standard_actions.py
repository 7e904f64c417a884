"""Give a policy flat actions that count from 0, or that span -1 to 1."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class StandardActions(gymnasium.ActionWrapper):
    """A continuous action beyond the bounds is clipped here, out of the policy's sight."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        space = env.action_space
        if isinstance(space, spaces.Discrete):
            self.action_space = spaces.Discrete(space.n)
        elif isinstance(space, spaces.MultiDiscrete):
            self.action_space = spaces.MultiDiscrete(space.nvec.ravel())
        elif isinstance(space, spaces.MultiBinary):
            self.action_space = spaces.MultiDiscrete([2] * spaces.flatdim(space))
        elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
            bounded = space.bounded_below & space.bounded_above
            low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
            self._centre, self._reach = low / 2 + high / 2, high / 2 - low / 2
            self.action_space = spaces.Box(-1, 1, (space.low.size,), np.float32)
        else:
            raise ValueError(
                f"its action space, {space}, is not a Discrete, a MultiDiscrete, a MultiBinary "
                "or a Box of floats."
            )

    def action(self, action: Any) -> Any:
        space: Any = self.env.action_space
        if isinstance(space, spaces.Discrete):
            return int(action + space.start)
        action = np.reshape(action, space.shape)
        if isinstance(space, spaces.MultiBinary):
            return action.astype(space.dtype)
        if isinstance(space, spaces.MultiDiscrete):
            return (action + space.start).astype(space.dtype)
        return np.clip(self._centre + self._reach * action, space.low, space.high).astype(
            space.dtype
        )
