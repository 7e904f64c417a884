"""Atari games as Tasks, on ale-py's own vector environment."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from mario.base.cores import usable_cores
from mario.base.errors import MarioError, require_choice
from mario.envs.protocols import PROTOCOLS
from mario.envs.task import Emulation, Ending, EnvSettings, Film, Replay, ending_by_score, stem_for
from mario.envs.wrappers.batches import reset_mask

FRAMES_PER_SECOND = 60
SCREEN = {"img_height": 210, "img_width": 160, "grayscale": False, "stack_num": 1}
# In evaluation, five minutes without a point ends the game. Breakout, for one, waits for FIRE.
LONGEST_DROUGHT = 5 * 60 * FRAMES_PER_SECOND

Info = dict[str, Any]


def _channels_last(stacks: np.ndarray) -> np.ndarray:
    return np.stack([stacks[..., i, :, :] for i in range(stacks.shape[-3])], -1)


class _Games(VectorWrapper):
    """Gives ALE's batch the observations that a Task promises."""

    def __init__(self, env: VectorEnv, patience: float) -> None:
        super().__init__(env)
        depth, height, width = env.single_observation_space.shape or ()
        pixels = spaces.Box(0, 255, (height, width, depth), np.uint8)
        self.single_observation_space = spaces.Dict(pixels=pixels)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._patience, self._drought = patience, np.zeros(env.num_envs, np.int64)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._drought[reset_mask(options, self.num_envs)] = 0
        seed = seed if seed is None else seed % 2**30  # ALE's are int32
        stacks, _ = self.env.reset(seed=seed, options=options)
        return {"pixels": _channels_last(stacks)}, {}

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        stacks, rewards, terminated, truncated, their_info = self.env.step(actions)
        info: Info = {}
        if "final_obs" in their_info:
            finals = [{"pixels": pixels} for pixels in _channels_last(their_info["final_obs"])]
            info = {"final_obs": np.array(finals), "_final_obs": terminated | truncated}
        self._drought = np.where(rewards, 0, self._drought + 1)
        if (stalled := self._drought == self._patience).any():
            truncated = truncated | stalled
            info["final_info"] = {"stalled": stalled, "_stalled": stalled}
        return {"pixels": _channels_last(stacks)}, rewards, terminated, truncated, info


class AtariTask:
    """The protocol decides no-ops and sticky actions, whatever version the id names.

    Losing a life ends nothing and no reward is clipped here, so a score is a whole game's.
    """

    family, goal, deterministic = "atari", "score", False
    protocols: tuple[str, ...] = ("delayed", "sticky", "fixed")

    def __init__(self, name: str, spec: EnvSpec) -> None:
        self.name, self.file_stem, self.threshold = name, stem_for(name), spec.reward_threshold
        self._game = spec.kwargs["game"]

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        batch = self._batch(settings, emulation, num_envs, stack_num=settings.stack)
        return _Games(batch, LONGEST_DROUGHT // settings.skip if one_episode else np.inf)

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        return ending_by_score(
            self.threshold, score, terminated, stalled=info.get("stalled", False)
        )

    def action_names(self, settings: EnvSettings) -> None:
        return None

    def rom(self, emulation: Emulation) -> None:
        return None

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film:
        return Film(FRAMES_PER_SECOND / settings.skip, self._screens(settings, emulation, replay))

    def _screens(
        self, settings: EnvSettings, emulation: Emulation, replay: Replay
    ) -> Iterator[np.ndarray]:
        with closing(self._batch(settings, emulation, 1, **SCREEN)) as env:
            yield env.reset(seed=replay.seed % 2**30)[0][0, 0]
            for action in replay.actions:
                screens, *_, info = env.step(np.array([action]))
                yield info.get("final_obs", screens)[0, 0]

    def _batch(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, **view: Any
    ) -> VectorEnv:
        from ale_py.vector_env import AtariVectorEnv

        require_choice("protocol", settings.protocol, PROTOCOLS)
        noise = PROTOCOLS[settings.protocol]
        arguments: dict[str, Any] = {
            "frameskip": settings.skip,
            "noop_max": noise.delays[-1],
            "repeat_action_probability": noise.stickiness,
            "num_threads": emulation.threads or min(usable_cores(), num_envs),
        }
        fixed: dict[str, Any] = {
            "autoreset_mode": AutoresetMode.SAME_STEP,
            "reward_clipping": False,
            "episodic_life": False,
        }
        try:
            return AtariVectorEnv(
                self._game, num_envs, **arguments | settings.arguments | view | fixed
            )
        except (TypeError, gymnasium.error.Error) as error:
            raise MarioError(f"{self.name} can't be made: {error}") from None
