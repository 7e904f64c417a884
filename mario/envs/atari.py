"""Atari games as Tasks, on ale-py's own vector environment."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv

from mario.base import seeds
from mario.base.cores import usable_cores
from mario.base.errors import MarioError, require_choice, warn_once
from mario.envs.atari_modes import batch_with_modes
from mario.envs.protocols import PROTOCOLS
from mario.envs.task import (
    Emulation,
    Ending,
    EnvSettings,
    Film,
    JudgedSettings,
    Replay,
    ending_by_score,
    stem_for,
)
from mario.envs.wrappers.batches import BatchWrapper, Info, Step, reset_mask, set_observation_space

FRAMES_PER_SECOND = 60
SCREEN = {"img_height": 210, "img_width": 160, "grayscale": False, "stack_num": 1}
# In evaluation, five minutes without a point ends the game. Breakout, for one, waits for FIRE.
LONGEST_DROUGHT = 5 * 60 * FRAMES_PER_SECOND

# The arguments of a registered id that say which game it is, and not how it is seen or disturbed.
OF_THE_GAME = (
    "mode",
    "difficulty",
    "full_action_space",
    "continuous",
    "continuous_action_threshold",
    "max_num_frames_per_episode",
)
# An evaluation is of whole games under its protocol's noise, so it leaves these out.
FOR_TRAINING = ("noop_max", "repeat_action_probability", "episodic_life")
NOT_TAKEN = {
    "stack_num": "set env.stack",
    "reward_clipping": "rewards are clipped for learning, and never in a score",
    "life_loss_info": "set ppo.terminal_lives",
    "autoreset_mode": "a game restarts on the step that ends it",
    "batch_size": "every game plays each step",
}


def _channels_last(stacks: np.ndarray) -> np.ndarray:
    """From [games, stack, height, width], with or without colours after that."""
    coloured = stacks if stacks.ndim == 5 else stacks[..., None]
    return np.concatenate(list(coloured.swapaxes(0, 1)), -1)


def _for_ale(actions: Any, space: gymnasium.Space) -> np.ndarray:
    """A continuous action spans -1 to 1 for a policy. The joystick has bounds of its own."""
    if not isinstance(space, spaces.Box):
        return np.asarray(actions)
    share = (np.clip(actions, -1, 1) + 1) / 2
    return (space.low + share * (space.high - space.low)).astype(np.float32)


def _skip(settings: EnvSettings) -> int:
    return int(settings.arguments.get("frameskip", settings.skip))


def _users_arguments(settings: EnvSettings) -> dict[str, Any]:
    for key in settings.arguments.keys() & NOT_TAKEN:
        warn_once(f"env.arguments.{key} is not used: {NOT_TAKEN[key]}.")
    left_out = [*NOT_TAKEN, *FOR_TRAINING] if isinstance(settings, JudgedSettings) else NOT_TAKEN
    return {key: value for key, value in settings.arguments.items() if key not in left_out}


class _Games(BatchWrapper):
    """Gives ALE's batch the observations and the actions that a Task promises."""

    def __init__(self, env: VectorEnv, patience: float) -> None:
        super().__init__(env)
        shape = _channels_last(np.zeros((1, *(env.single_observation_space.shape or ())))).shape
        set_observation_space(self, spaces.Dict(pixels=spaces.Box(0, 255, shape[1:], np.uint8)))
        if isinstance(joystick := env.single_action_space, spaces.Box):
            self.single_action_space = spaces.Box(-1, 1, joystick.shape, np.float32)
            self.action_space = spaces.Box(-1, 1, (env.num_envs, *joystick.shape), np.float32)
        self._patience, self._drought = patience, np.zeros(env.num_envs, np.int64)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        self._drought[reset_mask(options, self.num_envs)] = 0
        stacks, their_info = self.env.reset(seed=seeds.narrowed(seed), options=options)
        self._lives = np.array(their_info["lives"])
        return {"pixels": _channels_last(stacks)}, {}

    def step(self, actions: Any) -> Step:
        stacks, rewards, terminated, truncated, their_info = self.env.step(
            _for_ale(actions, self.env.single_action_space)
        )
        info: Info = {"life_lost": their_info["lives"] < self._lives}
        self._lives = np.array(their_info["lives"])
        if (ended := terminated | truncated).any():
            finals = np.full(self.num_envs, None, object)
            for game in ended.nonzero()[0]:
                finals[game] = {"pixels": _channels_last(their_info["final_obs"][game][None])[0]}
            info |= {"final_obs": finals, "_final_obs": ended}
        self._drought = np.where(rewards, 0, self._drought + 1)
        if (stalled := self._drought == self._patience).any():
            truncated = truncated | stalled
            info["final_info"] = {"stalled": stalled, "_stalled": stalled}
        return {"pixels": _channels_last(stacks)}, rewards, terminated, truncated, info


class AtariTask:
    """The protocol decides no-ops and sticky actions, whatever version the id names.

    No reward is clipped here, and in evaluation a lost life ends nothing, so a score is a game's.
    """

    family, goal, deterministic = "atari", "score", False
    protocols: tuple[str, ...] = ("delayed", "sticky", "fixed")

    def __init__(self, name: str, spec: EnvSpec) -> None:
        self.name, self.file_stem, self.threshold = name, stem_for(name), spec.reward_threshold
        self._game = spec.kwargs["game"]
        self._registered = {
            key: spec.kwargs[key] for key in OF_THE_GAME if spec.kwargs.get(key) is not None
        }

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        batch = self._batch(settings, emulation, num_envs, stack_num=settings.stack)
        return _Games(batch, LONGEST_DROUGHT // _skip(settings) if one_episode else np.inf)

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        return ending_by_score(
            self.threshold, score, terminated, stalled=info.get("stalled", False)
        )

    def action_names(self, settings: EnvSettings) -> None:
        return None

    def rom(self, emulation: Emulation) -> None:
        return None

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film:
        return Film(FRAMES_PER_SECOND / _skip(settings), self._screens(settings, emulation, replay))

    def _screens(
        self, settings: EnvSettings, emulation: Emulation, replay: Replay
    ) -> Iterator[np.ndarray]:
        with closing(self._batch(settings, emulation, 1, **SCREEN)) as env:
            yield env.reset(seed=seeds.narrowed(replay.seed))[0][0, 0]
            for action in replay.actions:
                screens, *_, info = env.step(_for_ale([action], env.single_action_space))
                yield info.get("final_obs", screens)[0][0]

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
        arguments |= self._registered | _users_arguments(settings) | view
        try:
            if "mode" in arguments or "difficulty" in arguments:
                return batch_with_modes(self._game, num_envs, **arguments)
            return AtariVectorEnv(
                self._game,
                num_envs,
                autoreset_mode=AutoresetMode.SAME_STEP,
                reward_clipping=False,
                **arguments,
            )
        except (TypeError, RuntimeError, gymnasium.error.Error) as error:
            raise MarioError(f"{self.name} can't be made: {error}") from None
