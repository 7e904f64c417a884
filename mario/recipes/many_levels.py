"""Plain PPO on a set of stages or levels, of which each episode draws one: `--guide none`.

With `--held-out`, it is the usual experiment on generalisation.
"""

import math
from dataclasses import replace
from functools import partial

from mario.agent.checkpoint import Checkpoint
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, PPORunSettings, recast
from mario.envs.smb.sets import TargetSet
from mario.envs.smb.task import MarioTask
from mario.recipes.guided import GUIDED_MARIO
from mario.recipes.ppo_recipe import PPORecipe, carried_over, new_ppo, play_in
from mario.training.checks import members
from mario.training.goals import Goal, StagesGoal
from mario.training.phases import Phases
from mario.training.recipe import Stateless
from mario.training.request import Request
from mario.training.run import Run

STEPS = 10_000_000
CHECK_EPISODES, CONFIRMING_EPISODES = 64, 256  # over all of the set's members together

ManyLevelsRun = Run[PPORunSettings, Stateless]

MANY_LEVELS = recast(
    GUIDED_MARIO,
    PPORunSettings,
    guide="none",
    num_envs=64,
    default_steps=STEPS,
    ppo=replace(GUIDED_MARIO.ppo, entropy_weight=0.01, anneal_steps=STEPS, anneal_again=False),
    evaluation=EvaluationSettings(every=STEPS // 50, protocol="sticky"),
)


class ManyLevels(PPORecipe[PPORunSettings, Stateless]):
    name, settings_type = "many-levels", PPORunSettings

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        """A target that names a set, or `--one-network` without its teachers."""
        if request.stages:
            begun = start is not None and start.settings.recipe == cls.name
            return request.guide == "none" or (begun and request.guide is None)
        is_set = request.task.family == "mario" and not request.task.deterministic
        usual = request.algo in (None, "ppo") and request.preset in (None, "fast")
        return is_set and len(request.curriculum) == 1 and usual and request.guide != "search"

    def preset(self) -> PPORunSettings:
        count = len(members(self._targets))
        evaluation = replace(
            MANY_LEVELS.evaluation,
            episodes=math.ceil(CHECK_EPISODES / count),
            confirming_episodes=math.ceil(CONFIRMING_EPISODES / count),
        )
        return recast(MANY_LEVELS, self.settings_type, evaluation=evaluation)

    def resumed(self, start: Checkpoint) -> PPORunSettings:
        if start.settings.recipe == self.name:
            return super().resumed(start)
        return carried_over(start, self.preset())

    def check(self, settings: PPORunSettings) -> None:
        if settings.algo != "ppo":
            raise MarioError("--one-network needs --algo ppo.")
        if self.request.teachers is not None:
            raise MarioError("--guide none has no teachers. Leave out one of the two flags.")
        TargetSet.parse(",".join(self._targets))  # which refuses what is not Mario's
        super().check(settings)

    def phases(self, run: ManyLevelsRun) -> Phases:
        task, ppo = MarioTask(TargetSet.parse(",".join(self._targets))), new_ppo(run)
        make_env = partial(task.make_env, run.settings.env, run.agent.emulation)
        play_in(run, ppo, make_env)
        return Phases(ppo)

    def goal(self, run: ManyLevelsRun) -> Goal:
        settings, until = run.settings, self.request.until
        if until.score is not None:
            return super().goal(run)
        annealed = run.counters.steps >= settings.ppo.span(0).stop
        protocol = settings.evaluation.protocol or settings.env.protocol
        return StagesGoal(until.rate, annealed, protocol, settings.evaluation)

    @property
    def _targets(self) -> tuple[str, ...]:
        return self.request.stages or (self.request.task.name,)
