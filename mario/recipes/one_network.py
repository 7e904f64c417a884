"""One network for several stages: each stage's own policy teaches it, and PPO takes it further."""

from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.checkpoint import Checkpoint
from mario.algorithms.settings import DistillationSettings
from mario.base.console import say
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, recast
from mario.models.settings import NetworkSettings
from mario.practice.settings import PracticeSettings
from mario.recipes import finding
from mario.recipes.guided import GUIDED_MARIO
from mario.recipes.many_stages import ManyStages
from mario.recipes.teachers import OneNetworkSettings, TaughtRun, WithTeachers
from mario.training.phases import Phases
from mario.training.recipe import NotReady, Stateless, TrainEach
from mario.training.request import Request

STEPS_A_STAGE = 650_000


def one_network(stages: tuple[str, ...]) -> OneNetworkSettings:
    """The settings of one network for these stages. Its schedule is in proportion to them."""
    steps = STEPS_A_STAGE * len(stages)
    return OneNetworkSettings(
        guide="teachers",
        stages=stages,
        num_envs=256,
        default_steps=steps,
        env=replace(GUIDED_MARIO.env, protocol="hard", view="tracked"),
        network=NetworkSettings(((32, 8, 8),), hidden=256, layer_norm=True, blocks=3),
        ppo=replace(
            GUIDED_MARIO.ppo,
            epochs=1,
            optimizer="shampoo",
            bfloat16=True,
            minibatch=1024,
            learning_rate=1.2e-3,
            anneal_steps=steps,
            anneal_to=0.02,
            anneal_again=False,
        ),
        practice=PracticeSettings(true_starts=0.25, retries=0.8, bold_steps=1),
        distillation=DistillationSettings(hold_steps=steps // 5, fade_steps=steps - steps // 5),
        evaluation=EvaluationSettings(
            every=steps // 10, episodes=8, confirming_episodes=32, protocol="varied"
        ),
    )


class OneNetwork(ManyStages[OneNetworkSettings, Stateless]):
    name, settings_type = "one-network", OneNetworkSettings

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        return bool(request.stages)

    def preset(self) -> OneNetworkSettings:
        return recast(one_network(self.request.stages), self.settings_type)

    def resumed(self, start: Checkpoint) -> OneNetworkSettings:
        if start.settings.guide != "teachers":
            raise MarioError(
                f"{start.source} had no teachers, so --one-network can't carry it on with them. "
                "One stage's policy can teach: see --teachers."
            )
        return super().resumed(start)

    def prepare(self, settings: OneNetworkSettings, out: Path, train_each: TrainEach) -> None:
        """Find a teacher for each stage, and train those that are lacking."""
        own = out / "teachers"
        folders = [self.request.teachers] if self.request.teachers else []
        if self.start is not None:  # then its teachers are finished, wherever they are
            folders += [own, *finding.SHIPPED_FOLDERS]
        if lacking := [each for each in settings.stages if not finding.first_run(each, *folders)]:
            rate, steps = settings.distillation.teacher_rate, settings.distillation.teacher_steps
            say(
                f"Training {len(lacking)} teachers in {own}, each to {rate:.0%} or {steps:,} steps."
            )
            seed = None if own.exists() else settings.seed  # teachers that have begun keep theirs
            flags = {"out": own, "guide": "search", "until": str(rate), "steps": steps}
            if not train_each(lacking, flags | {"seed": seed}):
                raise NotReady("The teachers are not all trained yet. Run it again to carry on.")
        found = {stage: finding.first_run(stage, *folders, own) for stage in settings.stages}
        paths = {stage: path for stage, path in found.items() if path}
        homes = sorted({str(path.parent) for path in paths.values()})
        say(f"The teachers are in {' and '.join(homes)}.")
        self._teachers = {stage: checkpoint.read(path) for stage, path in paths.items()}

    def phases(self, run: TaughtRun) -> Phases:
        return WithTeachers(run, self._teachers)

    def method(self, run: TaughtRun, algorithm: str) -> str:
        return "distillation+ppo"
