"""The generalist: PPO on endless generated levels, for a network that plays levels it never saw."""

from dataclasses import dataclass, field, replace
from functools import partial

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.interface import Update
from mario.algorithms.settings import PPOSettings
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, PPORunSettings
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings
from mario.practice.endless import BYTES_AN_EMULATOR, EndlessLevels, LevelSettings
from mario.recipes.ppo_recipe import PPORecipe, all_cores, new_ppo, play_in
from mario.training.goals import Goal, Measure, Verdict
from mario.training.phases import Phases
from mario.training.recipe import Stateless
from mario.training.request import Request
from mario.training.run import Run

TEST_LEVELS = ("gen:0..199",)


@dataclass(frozen=True)
class GeneratedSettings(PPORunSettings):
    levels: LevelSettings = field(default_factory=LevelSettings)


GENERATED = GeneratedSettings(
    num_envs=384,
    env=EnvSettings(stack=2, view="colour", actions="pipes", past_actions=12, protocol="hard"),
    network=NetworkSettings(((32, 4, 4), (48, 3, 2)), hidden=256, layer_norm=True, blocks=2),
    ppo=PPOSettings(
        rollout_steps=32,
        epochs=1,
        optimizer="shampoo",
        bfloat16=True,
        minibatch=1024,
        learning_rate=1.2e-3,
        gamma=0.99,
        gae_lambda=0.85,
        value_weight=2,
        entropy_weight=0.015,
        anneal_steps=24_000_000,
        anneal_to=0.03,
        same_batch=True,
    ),
    evaluation=EvaluationSettings(every=4_000_000, protocol="varied"),
)

GeneratedRun = Run[GeneratedSettings, Stateless]


@dataclass(frozen=True)
class TestLevelsGoal(Goal):
    """Reports the rate on the test levels, and picks no policy by it: the latest is the result."""

    rate: float | None

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        reached = measure("varied", 1, TEST_LEVELS).clear_rate
        return Verdict(met=self.rate is not None and reached >= self.rate)


class TrueStartsOnly(Phases):
    """Retries and drills say nothing of how often a level is cleared, so they are not counted."""

    def review(self, update: Update) -> Update:
        return replace(update, episodes=[each for each in update.episodes if each.info])


class Generated(PPORecipe[GeneratedSettings, Stateless]):
    name, settings_type = "generated", GeneratedSettings

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        plain = request.guide == "none" or request.algo not in (None, "ppo")
        return request.task.name == "generated" and not plain

    def preset(self) -> GeneratedSettings:
        return GENERATED

    def adjusted(self, settings: GeneratedSettings) -> GeneratedSettings:
        return super().adjusted(replace(settings, default_steps=settings.ppo.span(0).stop))

    def check(self, settings: GeneratedSettings) -> None:
        request = self.request
        refused = {
            "--guide": request.guide is not None,
            "--preset classic": settings.preset == "classic",
            "--until-score": request.until.score is not None,
            "--reward or --wrapper": bool(settings.env.own_parts),
            "env.resize": settings.env.resize is not None,
            "a curriculum": len(settings.curriculum) > 1,
        }
        if given := [name for name, found in refused.items() if found]:
            raise MarioError(
                f"The recipe for generated levels can't follow {given[0]}. Leave that out, or ask "
                "for plain PPO on them with --guide none."
            )
        super().check(settings)

    def default_workers(self, device: str) -> int:
        return all_cores(device)

    def memory(self, settings: GeneratedSettings, observations: spaces.Dict, workers: int) -> int:
        snapshots = settings.num_envs * BYTES_AN_EMULATOR
        return super().memory(settings, observations, workers) + snapshots

    def phases(self, run: GeneratedRun) -> Phases:
        settings, agent, ppo = run.settings, run.agent, new_ppo(run)
        make_env = partial(
            EndlessLevels, agent.task, settings.env, agent.emulation, settings.levels
        )
        play_in(run, ppo, make_env)
        return TrueStartsOnly(ppo)

    def goal(self, run: GeneratedRun) -> Goal:
        """Without a rate to reach, the run spends its budget, and never claims to be solved."""
        return TestLevelsGoal(self.request.until.rate)
