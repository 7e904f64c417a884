"""Deep Q-learning from a replay: `--algo dqn`."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms import replay_file
from mario.algorithms.dqn import DQN
from mario.algorithms.replay import Replay, row_bytes
from mario.algorithms.settings import DQNSettings
from mario.base.console import say
from mario.base.cores import usable_memory
from mario.base.errors import MarioError
from mario.config.settings import Settings, recast
from mario.models.settings import NetworkSettings
from mario.recipes.plain import (
    FAST_ATARI,
    FAST_MARIO,
    FAST_PIXELS,
    FAST_VECTOR,
    plain_preset,
    reads_large_pictures,
)
from mario.training.phases import Phases
from mario.training.recipe import Recipe, Stateless, practising_as_judged
from mario.training.request import Request
from mario.training.run import Run

# Besides the save that ends a command, the replay is saved in case the command is killed.
SECONDS_BETWEEN_SAVES = 60
SHARE_SPENT_SAVING = 0.02  # at most; a replay that takes longer to save is saved less often


@dataclass(frozen=True)
class DQNRunSettings(Settings):
    dqn: DQNSettings = field(default_factory=DQNSettings)


DQN_MARIO = recast(
    FAST_MARIO,
    DQNRunSettings,
    algo="dqn",
    num_envs=32,
    dqn=DQNSettings(gamma=0.93, n=5, epsilon_steps=30_000, final_epsilon=0.03),
)

DQN_ATARI = DQNRunSettings(
    algo="dqn",
    num_envs=16,
    network=FAST_ATARI.network,
    dqn=DQNSettings(
        capacity=200_000,
        warm_up_steps=5000,
        minibatch=128,
        optimizer="shampoo",
        n=5,
        target_every=2000,
        epsilon_steps=50_000,
    ),
    evaluation=FAST_PIXELS.evaluation,
)

# Atari's third convolution would leave out the edges of a smaller picture, or not fit it at all.
DQN_PIXELS = replace(
    DQN_ATARI,
    network=FAST_PIXELS.network,
    dqn=replace(DQN_ATARI.dqn, optimizer="adam", learning_rate=5e-4),
)

DQN_VECTOR = DQNRunSettings(
    algo="dqn",
    default_steps=1_000_000,
    network=NetworkSettings(hidden=64, normalise=True),
    dqn=DQNSettings(
        warm_up_steps=1000,
        rollout_steps=32,
        replay_ratio=8,
        minibatch=128,
        n=5,
        target_every=500,
        epsilon_steps=10_000,
    ),
)

# Near the settings of Mnih et al., for the classic preset's network, which is too wide for Shampoo.
CLASSIC_DQN = DQNSettings(
    warm_up_steps=10_000,
    replay_ratio=8,
    minibatch=32,
    learning_rate=1e-4,
    target_every=8000,
    epsilon_steps=250_000,
)

DQNRun = Run[DQNRunSettings, Stateless]


class ReplayKeeper(Phases):
    """DQN from start to end, with its replay in a file beside the run's checkpoint."""

    algorithm: DQN

    def __init__(self, dqn: DQN, settings: DQNRunSettings) -> None:
        super().__init__(dqn)
        env, clip = settings.lesson_env, settings.dqn.reward_clip
        # Under other conditions, the stored steps would teach another task.
        self._conditions: dict[str, Any] = {
            "target": settings.target,
            "arguments": env.arguments,
            "skip": env.skip,
            "reward": env.reward,
            "reward_clip": clip,
        }
        if settings.auxiliary.loss is not None:  # whose intrinsic reward is stored with the rest
            self._conditions["loss"] = settings.auxiliary.loss
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES

    def load_replay(self, path: Path) -> None:
        replay = self.algorithm.replay
        if not path.exists():
            say(f"There is no {path}, so the replay begins empty.")
        elif replay_file.read_into(replay, self._conditions, path):
            say(f"The replay's {len(replay):,} steps are back, from {path}.")
        else:
            say(
                f"{path} is of another target, reward, --num-envs or dqn.capacity, so the replay "
                "begins empty."
            )

    def save_replay(self, path: Path, last: bool) -> None:
        if self.algorithm.replay.used and (last or time.monotonic() >= self._due):
            began = time.monotonic()
            replay_file.write(self.algorithm.replay, self._conditions, path)
            spent = time.monotonic() - began
            self._due = began + max(SECONDS_BETWEEN_SAVES, spent / SHARE_SPENT_SAVING)


class DeepQ(Recipe[DQNRunSettings, Stateless]):
    name, settings_type = "dqn", DQNRunSettings
    takes_own_loss = True

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        return (request.algo or (start and start.settings.algo)) == "dqn"

    def preset(self) -> DQNRunSettings:
        """The senses and the clipping of rewards are plain PPO's, as is the classic network."""
        plain = plain_preset(self.request)
        if plain.preset == "classic":
            settings = recast(plain, DQNRunSettings, algo="dqn", dqn=CLASSIC_DQN)
        elif self.request.task.family == "atari":
            settings = DQN_ATARI
        elif plain.network == FAST_MARIO.network:
            settings = DQN_MARIO
        else:
            settings = DQN_VECTOR if plain.network == FAST_VECTOR.network else DQN_PIXELS
        dqn = replace(settings.dqn, reward_clip=plain.ppo.reward_clip)
        return replace(settings, env=plain.env, dqn=dqn)

    def adjusted(self, settings: DQNRunSettings) -> DQNRunSettings:
        return practising_as_judged(settings, self.request)

    def check(self, settings: DQNRunSettings) -> None:
        request = self.request
        if settings.algo != "dqn":
            raise MarioError(f"The dqn recipe is for --algo dqn, not {settings.algo}.")
        flags = {
            "--recurrent": settings.network.recurrent,
            "--one-network": request.stages,
            "--cluster": request.cluster,
            "--route": request.route,
            f"--guide {request.guide}": request.guide not in (None, "none"),
        }
        for flag, given in flags.items():
            if given:
                raise MarioError(f"{flag} is for --algo ppo, not dqn.")

    def device(self, settings: DQNRunSettings) -> str:
        large = reads_large_pictures(settings, self.request)
        return self.request.device if large else super().device(settings)

    def memory(self, settings: DQNRunSettings, observations: spaces.Dict, workers: int) -> int:
        """The replay is in the CPU's memory on any device, so one too large is refused here."""
        if workers > 1:
            raise MarioError("--algo dqn learns in one process: leave out --workers.")
        replay = settings.dqn.capacity * row_bytes(observations, settings.env.stack)
        if replay > (limit := usable_memory()):
            raise MarioError(
                f"A replay of {settings.dqn.capacity:,} frames needs {replay / 1e9:,.1f} GB of "
                f"memory, and {limit / 1e9:,.1f} GB is all that the run may use. Give a smaller "
                "dqn.capacity."
            )
        return super().memory(settings, observations, workers) + replay

    def algorithm_state(self, start: Checkpoint, settings: DQNRunSettings) -> dict[str, Any] | None:
        same = start.settings_as(DQNRunSettings).dqn.optimizer == settings.dqn.optimizer
        return start.optimizer if same else None

    def phases(self, run: DQNRun) -> Phases:
        return ReplayKeeper(_new_dqn(run, run.settings.dqn), run.settings)

    def rehearsal(self, run: DQNRun) -> Phases:
        return Phases(_new_dqn(run, replace(run.settings.dqn, warm_up_steps=1)))


def _new_dqn(run: DQNRun, dqn: DQNSettings) -> DQN:
    agent, settings = run.agent, run.settings
    env = agent.task.make_env(settings.lesson_env, agent.emulation, settings.num_envs)
    space = env.single_observation_space
    assert isinstance(space, spaces.Dict)
    replay = Replay(space, settings.env.stack, settings.num_envs, dqn.capacity)
    explored = run.counters.steps - run.counters.lesson_start
    algorithm = DQN(agent.policy, dqn, env, replay, run.episodes_seed(), explored)
    algorithm.own_loss = run.own_loss
    return algorithm
