"""Episodes as a Minari dataset. Each is played again from its seed and its actions."""

import math
import shutil
import warnings
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.base.files import require_writable, writing
from mario.envs.as_played import spec_of
from mario.envs.task import Emulation, EnvSettings
from mario.evaluation.episodes import Entrant
from mario.evaluation.results import Episode

if TYPE_CHECKING:
    from minari.data_collector import EpisodeBuffer


def require_possible(dataset_id: str, agents: Sequence[Entrant], protocol: str) -> None:
    """Fail now, not after the episodes, if they can't be written."""
    _new_folder(dataset_id)
    first, *others = agents
    for agent in others:
        alike = agent.task.family == first.task.family == "mario"
        if not alike or agent.env_settings(protocol) != first.env_settings(protocol):
            raise MarioError(
                f"A dataset has one kind of environment, and {first.task.name} and "
                f"{agent.task.name} are played in two. Write a dataset for each."
            )


def _new_folder(dataset_id: str) -> Path:
    require_extra("datasets", "--dataset")
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):  # the second if it has no version
        raise MarioError(
            f"--dataset takes a Minari id, such as mario/1-1/expert-v0, not {dataset_id!r}."
        ) from None
    if (folder := get_dataset_path(dataset_id)).exists():
        raise MarioError(
            f"The dataset {dataset_id} already exists, in {folder}. Give it another version."
        )
    require_writable(get_dataset_path() / "dataset")
    return folder


def write(
    dataset_id: str,
    episodes: Sequence[Episode],
    settings: EnvSettings,
    emulation: Emulation,
    description: str,
) -> Path:
    """A dataset that can't be finished is removed."""
    folder, spec = _new_folder(dataset_id), spec_of(episodes[0].target, settings)
    import minari

    env = gymnasium.make(spec, rom=emulation.rom, emulator=emulation.emulator)
    env.unwrapped.spec = spec  # without the path of the ROM
    try:
        # Minari warns of each optional note that is left out, such as an author's address.
        with closing(env), writing(folder), warnings.catch_warnings(action="ignore"):
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env.unwrapped,
                description=description,
                requirements=[f"mario-rl>={version('mario-rl')}"],
                jpeg_encoding=False,
            )
            for episode in episodes:
                dataset.update_dataset_from_buffer([_played_again(env, episode)])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def _played_again(env: gymnasium.Env[Any, Any], episode: Episode) -> "EpisodeBuffer":
    from minari.data_collector import EpisodeBuffer

    actions = np.array(list(episode.replay.actions), env.action_space.dtype)
    if isinstance(env.action_space, spaces.Box):  # which the environment would clip anyway
        actions = actions.clip(env.action_space.low, env.action_space.high)
    seed, options = episode.replay.seed, {"target": episode.target}
    first, _ = env.reset(seed=seed, options=options)
    later, rewards, terminations, truncations, _ = zip(*map(env.step, actions), strict=True)
    ends = np.logical_or(terminations, truncations).nonzero()[0].tolist()
    if ends != [len(actions) - 1] or not math.isclose(sum(rewards), episode.score, abs_tol=1e-3):
        raise MarioError(
            f"{episode.target} gave another episode for the same seed and actions, so no dataset "
            "was written. An environment must take all its chance from `self.np_random`."
        )
    seen: Any = [first, *later]
    if isinstance(first, dict):
        seen = {key: np.array([each[key] for each in seen]) for key in first}
    return EpisodeBuffer(
        seed=seed,
        options=options,
        observations=seen,
        actions=actions,
        rewards=list(rewards),
        terminations=list(terminations),
        truncations=list(truncations),
    )
