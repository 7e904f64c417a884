"""A user's own reward and wrapper for Mario, held to what training expects of them.

Both are shown each step from before its episodes restart, so they see how each one ended.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper

from mario.base import plugins, seeds
from mario.envs.smb.game import End
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import EnvSettings, JudgedSettings
from mario.envs.wrappers.batches import BatchWrapper, Step
from mario.nes.console import Bytes


@dataclass(frozen=True)
class Transition:
    """One step of a batch, from before any of its episodes is restarted. Arrays are [envs, ...]."""

    reward: np.ndarray  # that training would have paid
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]
    previous_ram: Bytes
    ram: Bytes
    action: np.ndarray
    previous_observation: dict[str, np.ndarray]  # as the policy saw it, when it chose that action
    observation: dict[str, np.ndarray]


def copy_of(observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The parts that a policy sees, for a user to keep or change."""
    return {key: observation[key].copy() for key in ("pixels", "previous_action")}


class OwnReward:
    def __init__(self, name: str) -> None:
        self._name, self._function = name, plugins.find("reward", name)

    def __call__(self, transition: Transition) -> np.ndarray:
        with plugins.blaming("reward", self._name):
            rewards = self._function(transition)
            return _checked("reward", self._name, rewards, len(transition.reward))


class _Witness(BatchWrapper):
    """Notes the info and the RAM of each step, which a restart would replace."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self._ram = env.unwrapped.game.ram

    def step(self, actions: Any) -> Step:
        before, outcome = self._ram.copy(), self.env.step(actions)
        self.noted = outcome[-1], before, self._ram.copy()
        return outcome


class Rewarded(BatchWrapper):
    """Pays a user's reward. It goes around all the wrappers that make a policy's observation."""

    def __init__(self, env: VectorEnv, name: str) -> None:
        super().__init__(env)
        while not isinstance(env, _Witness):
            assert isinstance(env, VectorWrapper)
            env = env.env
        self._witness, self._reward = env, OwnReward(name)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        return self._observation, info

    def step(self, actions: Any) -> Step:
        before = copy_of(self._observation)
        self._observation, rewards, terminated, truncated, info = self.env.step(actions)
        after = copy_of(self._observation)
        for index in np.flatnonzero(info.get("_final_obs", [])):
            for key, part in after.items():
                part[index] = info["final_obs"][index][key]
        played = np.array(actions), before, after
        transition = Transition(rewards, terminated, truncated, *self._witness.noted, *played)
        return self._observation, self._reward(transition), terminated, truncated, info


class _Beneath(BatchWrapper):
    """Lies under a user's wrapper, to add up what the game itself pays and to keep a seed whole."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.paid = np.zeros(env.num_envs, np.float32)
        self.whole_seed: int | None = None
        self.pay: Callable[[], np.ndarray] | None = None  # in place of the game's rewards

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Bytes, dict[str, Any]]:
        unchanged = isinstance(seed, int) and seed == seeds.narrowed(self.whole_seed)
        return self.env.reset(seed=self.whole_seed if unchanged else seed, options=options)

    def step(self, actions: Any) -> Step:
        outcome = self.env.step(actions)
        self.paid = self.paid + outcome[1]
        return outcome if self.pay is None else (outcome[0], self.pay(), *outcome[2:])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unwrapped, name) if name != "env" else self.__getattribute__(name)


class OwnWrapper(BatchWrapper):
    def __init__(self, env: VectorEnv, name: str, judged: bool) -> None:
        """If `judged`, the rewards are the game's own, whatever the wrapper makes of them."""
        self._name, wrap = name, plugins.find("wrapper", name)
        self.beneath, self._judged = _Beneath(env), judged
        with plugins.blaming("wrapper", name):
            wrapped = wrap(self.beneath)
        if not isinstance(wrapped, VectorEnv) or wrapped.unwrapped is not env.unwrapped:
            raise self._fault("must return a gymnasium.vector.VectorWrapper of what it is given")
        super().__init__(wrapped)
        space = self.single_observation_space
        like = isinstance(space, spaces.Box) and len(space.shape) == len(
            env.single_observation_space.shape or ()
        )
        if not (like and space.dtype == np.uint8):
            raise self._fault(
                f"must show pictures of uint8, with the axes that it is given, not {space}"
            )
        if self.single_action_space != env.single_action_space:
            raise self._fault("must keep the action space. Choose that with env.actions")

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Bytes, dict[str, Any]]:
        self.beneath.whole_seed = seed
        given = seeds.narrowed(seed) if isinstance(seed, int) else seed
        with plugins.blaming("wrapper", self._name):
            pictures, info = self.env.reset(seed=given, options=options)
        return self._fitting(pictures), info

    def step(self, actions: Any) -> Step:
        self.beneath.paid = np.zeros(self.num_envs, np.float32)
        with plugins.blaming("wrapper", self._name):
            pictures, rewards, terminated, truncated, info = self.env.step(actions)
            rewards = _checked("wrapper", self._name, rewards, self.num_envs)
        if self._judged:
            rewards = self.beneath.paid
        if (unexplained := (terminated | truncated) & ~info.get("_end", np.False_)).any():
            ends = np.where(unexplained, End.TIMEOUT.value, info.get("end", np.array(None)))
            info = info | {"end": ends, "_end": terminated | truncated}
        return self._fitting(pictures), rewards, terminated, truncated, info

    def _fitting(self, pictures: Any) -> Bytes:
        shape = (self.num_envs, *(self.single_observation_space.shape or ()))
        if (pictures := np.asarray(pictures)).shape != shape or pictures.dtype != np.uint8:
            found = f"{pictures.dtype} {list(pictures.shape)}"
            raise self._fault(f"returned observations of {found}, not uint8 {list(shape)}")
        return pictures

    def _fault(self, problem: str) -> Exception:
        return plugins.fault("wrapper", self._name, problem)


def pay_beneath_wrapper(env: VectorEnv, pay: Callable[[], np.ndarray]) -> bool:
    """Have a user's wrapper be given these rewards to work on. False if the batch has none."""
    while isinstance(env, VectorWrapper) and not isinstance(env, OwnWrapper):
        env = env.env
    if isinstance(env, OwnWrapper):
        env.beneath.pay = pay
    return isinstance(env, OwnWrapper)


def with_own_parts(env: VectorEnv, settings: EnvSettings) -> VectorEnv:
    """For a batch that does not restart its episodes. `Rewarded` then goes around the whole."""
    names = settings.own_parts
    if "wrapper" in names:
        env = OwnWrapper(env, names["wrapper"], judged=isinstance(settings, JudgedSettings))
    return _Witness(env) if "reward" in names else env


def _checked(kind: str, name: str, rewards: Any, envs: int) -> np.ndarray:
    numbers = np.asarray(rewards)
    if numbers.dtype.kind not in "biuf" or numbers.shape != (envs,):
        found = f"{numbers.dtype} {list(numbers.shape)}"
        raise plugins.fault(kind, name, f"returned rewards of {found}, not the shape {[envs]}")
    with np.errstate(over="ignore"):
        numbers = numbers.astype(np.float32)
    if not np.isfinite(numbers).all():
        raise plugins.fault(kind, name, "returned a reward that is NaN or infinite")
    return numbers
