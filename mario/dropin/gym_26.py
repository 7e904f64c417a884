"""What `apply_api_compatibility` adds. Only gym 0.26 can import this."""

from typing import Any

from gym.wrappers.compatibility import EnvCompatibility


class FiveValues(EnvCompatibility):
    """gym's class is no wrapper, so `unwrapped` stops at it. This one shows what lies inside."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super(EnvCompatibility, self).reset(seed=seed)  # its own np_random
        inside: Any = self.env
        observation = inside.reset(seed=seed, options=options)
        if self.render_mode == "human":
            self.render()
        return observation, {}

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("__"):  # while it is being copied
            raise AttributeError(name)
        inside: Any = self.env
        return getattr(inside.unwrapped, name)
