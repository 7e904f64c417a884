"""Playing whole episodes, from the true start, to see how good a policy is."""

import zlib
from contextlib import closing
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv

from mario.agent.agent import Agent
from mario.algorithms.games import info_of
from mario.envs.nes.vector import NesVectorEnv
from mario.envs.smb import ram
from mario.envs.smb.targets import Target
from mario.envs.smb.task import MarioTask
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import Replay, Task
from mario.evaluation.per_stage import PerStageAgent, PerStagePlayer
from mario.evaluation.results import Episode, EvalResult
from mario.models.policy import Player
from mario.models.threads import threads_for

WAVE, NATIVE_WAVE = 32, 128  # episodes played side by side; the native core's cost little
LEVELS_WAVE = 256  # where each machine has a level of its own


Entrant = Agent | PerStageAgent


class Evaluator:
    """It keeps its emulators from one evaluation to the next, since starting them takes a while."""

    def __init__(self, *agents: Entrant, power: str | None = None) -> None:
        """Each of the agents plays its own target."""
        self.agents, self._power = agents, power
        self._envs: dict[tuple[str, str, int], VectorEnv] = {}

    def evaluate(self, protocol: str, episodes: int, seed: int, sample: bool = False) -> EvalResult:
        """Episode i gets the noise of `seed + i`. Each plays to its end, so none is left out."""
        generator = torch.Generator().manual_seed(seed) if sample else None
        every = range(len(self.agents) * episodes)
        return EvalResult(self.play(every, protocol, episodes, seed, generator))

    def play(
        self,
        numbers: range,
        protocol: str,
        episodes: int,
        seed: int,
        generator: torch.Generator | None = None,
    ) -> list[Episode]:
        """Some of an evaluation's episodes, of which each agent in turn has `episodes`."""
        played = list[Episode]()
        while (number := numbers.start + len(played)) < numbers.stop:
            coming = range(number, min(numbers.stop, number + LEVELS_WAVE))
            wave = _wave([self.agents[each // episodes] for each in coming])
            agent, tasks = wave[0], [each.task for each in wave]
            with threads_for(agent.policy, len(wave)):
                env = self._env(agent, protocol, len(wave))
                played += _play_wave(agent.player(env, generator), tasks, env, seed + number)
        return played

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()

    def _env(self, agent: Entrant, protocol: str, size: int) -> VectorEnv:
        if not agent.task.deterministic:  # it may carry state over a reset
            self.close()
        level = _level(agent.task)  # one batch serves all the levels of a game
        if (key := (level.game if level else agent.task.name, protocol, size)) not in self._envs:
            settings = agent.env_settings(protocol, self._power)
            self._envs[key] = agent.task.make_env(settings, agent.emulation, size, True)
        return self._envs[key]


def evaluate(
    agent: Entrant, protocol: str, episodes: int, seed: int, sample: bool = False
) -> EvalResult:
    with closing(Evaluator(agent)) as evaluator:
        return evaluator.evaluate(protocol, episodes, seed, sample)


def _level(task: Task) -> Target | None:
    """The task's target, if that is one generated level or one from a file."""
    return task.level if isinstance(task, MarioTask) else None


def _wave(coming: list[Entrant]) -> list[Entrant]:
    """The agents of as many of the coming episodes as can be played side by side."""
    first = coming[0]
    if level := _level(first.task):

        def is_alike(agent: Entrant) -> bool:
            other = _level(agent.task)
            return agent.policy is first.policy and other is not None and other.game == level.game

        return list(takewhile(is_alike, coming))
    native = first.task.family == "mario" and first.emulation.emulator == "native"
    return list(takewhile(lambda agent: agent is first, coming[: NATIVE_WAVE if native else WAVE]))


class _Tally:
    """What a speedrunner would note of each NES game in a batch that has just been reset."""

    def __init__(self, env: VectorEnv) -> None:
        inner = env.unwrapped
        self._nes = inner if isinstance(inner, MarioVectorEnv | NesVectorEnv) else None
        if self._nes is not None:
            self._starts = [*map(self._nes.game.console.frames, range(env.num_envs))]

    def of(self, machine: int) -> dict[str, Any]:
        """Its seconds so far, and in Mario its points. Other tasks have neither."""
        if self._nes is None:
            return {}
        game, fps = self._nes.game, self._nes.metadata["render_fps"]
        frames = game.console.frames(machine) - self._starts[machine]
        points = ram.points(game.ram[machine]) if isinstance(self._nes, MarioVectorEnv) else None
        return {"seconds": frames / fps, "points": points}


def _play_wave(
    player: Player | PerStagePlayer, tasks: list[Task], env: VectorEnv, seed: int
) -> list[Episode]:
    levels = {"targets": [_level(task) for task in tasks]} if _level(tasks[0]) else None
    observation, _ = env.reset(seed=seed, options=levels)
    playing, tally = list(range(env.num_envs)), _Tally(env)
    actions: list[list[Any]] = [[] for _ in playing]
    scores, fingerprints = np.zeros(env.num_envs), [0] * env.num_envs
    finished = {}
    while playing:
        seen, chosen = observation, player.act(observation)
        observation, rewards, terminated, truncated, info = env.step(chosen)
        scores += rewards
        taken = chosen.tolist() if chosen.ndim == 1 else chosen  # NumPy's scalars are slow to send
        for i in playing:
            actions[i].append(taken[i])
            for part in seen.values():
                fingerprints[i] = zlib.crc32(part[i : i + 1], fingerprints[i])
            if terminated[i] or truncated[i]:
                score, last = float(scores[i]), info_of(info.get("final_info", info), i)
                ending, replay = (
                    tasks[i].ending(last, score, terminated[i]),
                    Replay(seed + i, actions[i]),
                )
                finished[i] = Episode(
                    **vars(ending),
                    **tally.of(i),
                    target=tasks[i].name,
                    score=score,
                    replay=replay,
                    fingerprint=fingerprints[i],
                )
        playing = [i for i in playing if i not in finished]
        # A batch's size changes its rounding, which would show in continuous actions.
        if isinstance(env.single_action_space, Discrete) and (terminated | truncated).any():
            player.retire(terminated | truncated)
    return [finished[i] for i in sorted(finished)]
