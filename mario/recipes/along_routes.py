"""One network for several stages, from nothing: search finds routes, and PPO practises along them.

The network is the generalist's, and learns as that does: to play from sketches, and to draw them.
"""

from dataclasses import dataclass, field, replace
from functools import partial

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.interface import Phase, Update
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, recast
from mario.envs.make import find_task
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.practice.senses import Sight
from mario.practice.settings import PracticeSettings
from mario.recipes.generated import GENERATED
from mario.recipes.guidance import GuidedSettings
from mario.recipes.guided_phases import without_drills
from mario.recipes.many_stages import ManyStages, saved_states
from mario.recipes.ppo_recipe import carried_over, new_ppo, play_in
from mario.recipes.route_search import StageRoutes, StagesSearch
from mario.recipes.sight import EyeSettings, kept_in_rollouts, sight_at, unfit_for_senses, work_of
from mario.training.goals import BestOnStages, Goal
from mario.training.phases import Phases
from mario.training.request import Request
from mario.training.run import Run

STEPS_A_STAGE = 4_000_000


@dataclass(frozen=True)
class AlongRoutesSettings(GuidedSettings):
    eye: EyeSettings = field(default_factory=EyeSettings)


RoutesRun = Run[AlongRoutesSettings, StageRoutes]


def along_routes(stages: tuple[str, ...]) -> AlongRoutesSettings:
    """The settings of one network for these stages. Its schedule is in proportion to them."""
    steps = STEPS_A_STAGE * len(stages)
    return AlongRoutesSettings(
        guide="search",
        stages=stages,
        num_envs=GENERATED.num_envs,
        env=GENERATED.env,
        network=GENERATED.network,
        ppo=replace(
            GENERATED.ppo,
            gamma=0.99,
            gae_lambda=0.9,
            entropy_weight=0.03,
            greedy=0.125,
            anneal_steps=steps,
            anneal_to=0.03,
        ),
        practice=PracticeSettings(
            imitate=False, routes=3, true_starts=0.25, retries=0.8, coin_reward=0.02, bold_steps=1
        ),
        eye=EyeSettings(sketched=0.85),
        evaluation=EvaluationSettings(
            every=steps // 5, episodes=16, confirming_episodes=32, protocol="varied"
        ),
    )


class SearchThenPractise(Phases):
    """After `search`, PPO plays on RAM's `sketches`, and at last on `pixels`."""

    def __init__(self, run: RoutesRun) -> None:
        self._run, self._ppo, self._search = run, new_ppo(run), StagesSearch(run)
        super().__init__(self._ppo)
        self._sight: Sight | None = None  # that PPO's environments were made for

    @property
    def name(self) -> str:
        return self._sight.name if self._sight else "search"

    def next(self) -> Phase:
        if self._search.wanting():
            return self._search
        run, settings = self._run, self._run.settings
        if (sight := sight_at(run.counters.steps, settings, settings.eye)) != self._sight:
            self._sight, senses = sight, sight if settings.network.eye else None
            shown = partial(Demonstrations, settings=settings.env, emulation=run.agent.emulation)
            stages = [
                shown(find_task(stage), routes=run.state.routes[stage], sight=senses)
                for stage in settings.stages
            ]
            practice = settings.practice.at(run.counters.steps + 1, finishing=False)
            make_env = partial(Practice, stages, settings=practice)
            play_in(run, self._ppo, make_env, saved_states(settings))
        return self._ppo

    def review(self, update: Update) -> Update:
        return without_drills(update)


class AlongRoutes(ManyStages[AlongRoutesSettings, StageRoutes]):
    name, settings_type, state_type = "along-routes", AlongRoutesSettings, StageRoutes
    trains_an_eye = True

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        if start is None:
            untaught = request.teachers is None and "distillation" not in request.tables
        else:
            untaught = start.settings.recipe in (cls.name, "generated")
        asked = request.guide == "search" or (request.guide is None and untaught)
        return bool(request.stages) and asked

    def preset(self) -> AlongRoutesSettings:
        return recast(along_routes(self.request.stages), self.settings_type)

    def resumed(self, start: Checkpoint) -> AlongRoutesSettings:
        if start.settings.recipe == self.name:
            return super().resumed(start)
        return carried_over(start, self.preset())

    def adjusted(self, settings: AlongRoutesSettings) -> AlongRoutesSettings:
        """A new run does without the eye if it has another view, or a part that needs pixels."""
        other_view = settings.env.view != GENERATED.env.view
        own = settings.network.encoder or settings.auxiliary.loss or other_view
        if self.start is None and (own or any(unfit_for_senses(settings).values())):
            settings = replace(settings, network=replace(settings.network, eye=False))
        return super().adjusted(settings)

    def check(self, settings: AlongRoutesSettings) -> None:
        if self.request.teachers is not None:
            raise MarioError("One network that practises along routes takes no --teachers.")
        unfit = [name for name, found in unfit_for_senses(settings).items() if found]
        if unfit and settings.network.eye:
            raise MarioError(f"A network with an eye can't practise stages with {unfit[0]}.")
        super().check(settings)

    def device(self, settings: AlongRoutesSettings) -> str:
        return "cuda" if self.may_take_cuda else super().device(settings)

    def end(self, settings: AlongRoutesSettings) -> int:
        return settings.ppo.span(0).stop

    def work(self, settings: AlongRoutesSettings, steps: int) -> float:
        return work_of(steps, settings, settings.eye)

    def memory(self, settings: AlongRoutesSettings, observations: spaces.Dict, workers: int) -> int:
        return super().memory(settings, kept_in_rollouts(settings, observations), workers)

    def phases(self, run: RoutesRun) -> Phases:
        return SearchThenPractise(run)

    def goal(self, run: RoutesRun) -> Goal:
        return BestOnStages(**vars(super().goal(run)))

    def method(self, run: RoutesRun, algorithm: str) -> str:
        return "search+ppo"
