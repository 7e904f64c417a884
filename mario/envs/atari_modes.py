"""An Atari game in another mode or difficulty, which ale-py's vector environment can't set."""

from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation


class _FireAtTheStart(gymnasium.Wrapper):
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if "FIRE" in (meanings := self.get_wrapper_attr("get_action_meanings")()):
            observation, *_, info = self.env.step(meanings.index("FIRE"))
        return observation, info


def batch_with_modes(
    game: str,
    num_envs: int,
    *,
    frameskip: int,
    noop_max: int,
    stack_num: int,
    num_threads: int,
    img_height: int = 84,
    img_width: int = 84,
    grayscale: bool = True,
    use_fire_reset: bool = True,
    **for_the_game: Any,
) -> VectorEnv:
    """As `AtariVectorEnv`, but of single games and Gymnasium's wrappers, on one thread."""
    from ale_py.env import AtariEnv

    for key in "continuous", "episodic_life":
        if for_the_game.pop(key, False):
            raise TypeError(f"{key} can't be used with a mode or a difficulty.")

    def make() -> gymnasium.Env:
        env: gymnasium.Env = AtariPreprocessing(
            AtariEnv(game, frameskip=1, **for_the_game),
            noop_max=noop_max,
            frame_skip=frameskip,
            screen_size=(img_width, img_height),
            grayscale_obs=grayscale,
        )
        return FrameStackObservation(_FireAtTheStart(env) if use_fire_reset else env, stack_num)

    return SyncVectorEnv([make] * num_envs, autoreset_mode=AutoresetMode.SAME_STEP)
