"""The generalist: PPO on endless generated levels, for a network that plays levels it never saw.

Rewards teach the network to play from sketches, and RAM teaches its eye to draw those from pixels.
"""

from dataclasses import dataclass, field, replace
from functools import partial

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.interface import Phase, Update
from mario.algorithms.settings import PPOSettings
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, PPORunSettings
from mario.envs.task import EnvSettings
from mario.models.settings import NetworkSettings
from mario.practice.endless import BYTES_AN_EMULATOR, EndlessLevels, LevelSettings
from mario.practice.senses import Senses, Sight
from mario.recipes.ppo_recipe import PPORecipe, all_cores, new_ppo, play_in
from mario.recipes.sight import EyeSettings, kept_in_rollouts, sight_at, unfit_for_senses, work_of
from mario.training.goals import Goal, Measure, Verdict
from mario.training.phases import Phases
from mario.training.recipe import Stateless
from mario.training.request import Request
from mario.training.run import Run

TEST_LEVELS = ("gen:0..199",)


@dataclass(frozen=True)
class GeneratedSettings(PPORunSettings):
    levels: LevelSettings = field(default_factory=LevelSettings)
    eye: EyeSettings = field(default_factory=EyeSettings)


GENERATED = GeneratedSettings(
    num_envs=512,
    env=EnvSettings(stack=2, view="wide", actions="pipes", past_actions=12, protocol="hard"),
    # The convolutions and the layer norm are for a run that turns the eye off.
    network=NetworkSettings(((32, 4, 4), (48, 3, 2)), 256, layer_norm=True, blocks=3, eye=True),
    ppo=PPOSettings(
        rollout_steps=32,
        epochs=1,
        optimizer="shampoo",
        bfloat16=True,
        minibatch=2048,
        learning_rate=1e-3,
        gamma=0.993,
        gae_lambda=0.85,
        value_weight=2,
        entropy_weight=0.04,
        anneal_steps=36_000_000,
        anneal_to=0.05,
        same_batch=True,
    ),
    evaluation=EvaluationSettings(every=6_000_000, protocol="varied"),
)
# A step of a feed costs half a millisecond however small it is, so each of 16 gets 128 emulators.
GENERATED_ON_CUDA = replace(GENERATED, num_envs=2048)

GeneratedRun = Run[GeneratedSettings, Stateless]


@dataclass(frozen=True)
class TestLevelsGoal(Goal):
    """Reports the rate on the test levels, and picks no policy by it: the latest is the result."""

    rate: float | None

    def judge(self, measure: Measure, best: float | None) -> Verdict:
        reached = measure("varied", 1, TEST_LEVELS).clear_rate
        return Verdict(met=self.rate is not None and reached >= self.rate)


class SketchesThenPixels(Phases):
    """In the phase `sketches` PPO reads those from RAM. In `pixels` it has only what it sees."""

    def __init__(self, run: GeneratedRun) -> None:
        self._run, self._ppo = run, new_ppo(run)
        super().__init__(self._ppo)
        self._sight: Sight | None = None  # that PPO's environments were made for

    @property
    def name(self) -> str | None:
        return self._sight.name if self._sight else None

    def next(self) -> Phase:
        run, settings = self._run, self._run.settings
        if (sight := sight_at(run.counters.steps, settings, settings.eye)) != self._sight:
            self._sight = sight
            senses = partial(Senses, "generated", settings.env, run.agent.emulation, sight)
            play_in(run, self._ppo, partial(EndlessLevels, senses, settings.levels))
        return self._ppo

    def review(self, update: Update) -> Update:
        """Retries and drills say nothing of how often a level is cleared, so are not counted."""
        return replace(update, episodes=[each for each in update.episodes if each.info])


class Generated(PPORecipe[GeneratedSettings, Stateless]):
    name, settings_type = "generated", GeneratedSettings
    trains_an_eye = True

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        plain = request.guide == "none" or request.algo not in (None, "ppo")
        return request.task.name == "generated" and not plain

    def preset(self) -> GeneratedSettings:
        return GENERATED_ON_CUDA if self.may_take_cuda else GENERATED

    def adjusted(self, settings: GeneratedSettings) -> GeneratedSettings:
        if settings.network.encoder is not None:
            settings = replace(settings, network=replace(settings.network, eye=False))
        return super().adjusted(settings)

    def check(self, settings: GeneratedSettings) -> None:
        request = self.request
        refused = {
            "--guide": request.guide is not None,
            "--preset classic": settings.preset == "classic",
            "--until-score": request.until.score is not None,
            **unfit_for_senses(settings),
            "a curriculum": len(settings.curriculum) > 1,
        }
        if given := [name for name, found in refused.items() if found]:
            raise MarioError(
                f"The recipe for generated levels can't follow {given[0]}. Leave that out, or ask "
                "for plain PPO on them with --guide none."
            )
        super().check(settings)

    def device(self, settings: GeneratedSettings) -> str:
        return "cuda" if self.may_take_cuda else super().device(settings)

    def default_workers(self, device: str) -> int:
        return all_cores(device)

    def end(self, settings: GeneratedSettings) -> int:
        return settings.ppo.span(0).stop

    def work(self, settings: GeneratedSettings, steps: int) -> float:
        return work_of(steps, settings, settings.eye)

    def memory(self, settings: GeneratedSettings, observations: spaces.Dict, workers: int) -> int:
        snapshots = settings.num_envs * BYTES_AN_EMULATOR
        return (
            super().memory(settings, kept_in_rollouts(settings, observations), workers) + snapshots
        )

    def phases(self, run: GeneratedRun) -> Phases:
        return SketchesThenPixels(run)

    def goal(self, run: GeneratedRun) -> Goal:
        """Without a rate to reach, the run spends its budget, and never claims to be solved."""
        return TestLevelsGoal(self.request.until.rate)
