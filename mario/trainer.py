"""Everything that changes as a run goes on, and the steps that change it."""

import math
import time
from dataclasses import replace
from pathlib import Path

import torch

from mario import checkpoint, seeds
from mario.agent import Agent
from mario.checkpoint import Checkpoint, Counters
from mario.envs.make import Emulation, make_env
from mario.errors import MarioError
from mario.evaluation import EvalResult, evaluate
from mario.presets import Settings
from mario.rl.ppo import PPO
from mario.rl.rollout import Collector, Rollout

RECENT_EPISODES = 100


class Trainer:
    def __init__(
        self, settings: Settings, start: Checkpoint | None, emulation: Emulation, device: str
    ) -> None:
        self._began = time.monotonic()
        self.settings = settings
        if start is None:
            self.agent, self.counters = Agent(settings, emulation, device), Counters()
        else:
            self.agent = Agent.restore(replace(start, settings=settings), emulation, device)
            self.counters = start.counters
        self._earlier_seconds = self.counters.seconds
        self.start_step = self.counters.steps

        self._generator = torch.Generator().manual_seed(self._seed(seeds.Use.LEARNING))
        self._learner = PPO(self.agent.policy, settings.ppo, self._generator)
        if start is not None:
            self._carry_on_from(start)
        env = make_env(settings.target, settings.env, emulation, settings.num_envs)
        self._collector = Collector(env, self._seed(seeds.Use.TRAINING_EPISODES), self._generator)

    @property
    def seconds(self) -> float:
        """Spent by this process. The counters hold the run's total."""
        return time.monotonic() - self._began

    def collect(self, step_budget: int) -> Rollout:
        left = math.ceil((step_budget - self.counters.steps) / self.settings.num_envs)
        return self._collector.collect(
            self.agent.policy, min(left, self.settings.ppo.rollout_steps)
        )

    def learn(self, rollout: Rollout) -> dict[str, float]:
        statistics = self._learner.update(rollout, self.counters.steps)
        if not all(map(math.isfinite, statistics.values())):
            raise MarioError(
                f"The loss turned NaN or infinite after step {self.counters.steps:,}, so training "
                "has stopped. The last good checkpoint is untouched."
            )
        counters, endings = self.counters, [episode.info for episode in rollout.episodes]
        counters.steps += rollout.steps
        counters.updates += 1
        counters.episodes += len(endings)
        counters.best_x = max([counters.best_x, *(int(ending["x_pos"]) for ending in endings)])
        counters.recent_clears += [ending["end"] == "clear" for ending in endings]
        del counters.recent_clears[:-RECENT_EPISODES]
        self._count_time()
        return statistics

    def evaluate(self, protocol: str, episodes: int) -> EvalResult:
        seed = seeds.derive(
            seeds.Use.CHECKS_IN_TRAINING, self.settings.seed, self.counters.evaluations
        )
        result = evaluate(self.agent, protocol, episodes, seed)
        self.counters.evaluations += 1
        self.counters.evaluation_steps += sum(episode.steps for episode in result.episodes)
        self._count_time()
        return result

    def save(self, path: Path) -> None:
        self._count_time()
        state = Checkpoint(
            self.settings,
            self.agent.policy.state_dict(),
            self.counters,
            self._learner.optimizer.state_dict(),
            self._generator.get_state(),
        )
        checkpoint.write(state, path)

    def _carry_on_from(self, start: Checkpoint) -> None:
        if start.optimizer is not None:
            self._learner.optimizer.load_state_dict(start.optimizer)
        if start.random_state is not None and start.settings.seed == self.settings.seed:
            self._generator.set_state(start.random_state)
        if start.settings.target != self.settings.target:
            self.counters.best_x, self.counters.recent_clears = 0, []

    def _seed(self, use: seeds.Use) -> int:
        return seeds.derive(use, self.settings.seed, self.start_step)

    def _count_time(self) -> None:
        self.counters.seconds = self._earlier_seconds + self.seconds
