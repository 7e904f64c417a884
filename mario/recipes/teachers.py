"""The phases of one network, in which each stage's own policy teaches it beside PPO."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.algorithms.distillation import Distillation
from mario.algorithms.interface import Phase, Update
from mario.algorithms.settings import DistillationSettings
from mario.base.errors import MarioError
from mario.envs.make import find_task
from mario.envs.smb.targets import STAGES
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.recipes.guidance import GuidedSettings, route_of
from mario.recipes.guided_phases import without_drills
from mario.recipes.many_stages import saved_states
from mario.recipes.ppo_recipe import new_ppo, play_in
from mario.search.route import Route
from mario.training.phases import Phases
from mario.training.recipe import Stateless
from mario.training.run import Run


@dataclass(frozen=True)
class OneNetworkSettings(GuidedSettings):
    distillation: DistillationSettings = field(default_factory=DistillationSettings)


TaughtRun = Run[OneNetworkSettings, Stateless]


class WithTeachers(Phases):
    """In the phase `distil` Mario is small, and in `kickstart` he has any power."""

    def __init__(self, run: TaughtRun, teachers: Mapping[str, Checkpoint]) -> None:
        self._run, self._teachers, agent = run, teachers, run.agent
        self._their_view = next(iter(teachers.values())).settings.env
        policies = {}
        for stage, teacher in teachers.items():
            self._require_fit(stage, teacher)
            restored = Agent.restore(teacher, agent.emulation, agent.policy.device.type)
            policies[STAGES.index(stage)] = restored.policy
        self._ppo = new_ppo(run, Distillation(policies, run.settings.distillation))
        super().__init__(self._ppo)
        self._phase: str | None = None  # that PPO's environments were made for
        if not run.counters.steps:
            theirs = [each.counters for each in teachers.values()]
            run.counters.search_steps = sum(each.search_steps for each in theirs)
            run.counters.teacher_steps = sum(each.steps for each in theirs)
            run.counters.teacher_seconds = sum(each.seconds for each in theirs)

    @property
    def name(self) -> str | None:
        return self._phase

    def next(self) -> Phase:
        run, settings = self._run, self._run.settings
        phase = "distil" if run.counters.steps < settings.distillation.hold_steps else "kickstart"
        if phase != self._phase:
            self._phase = phase
            env = replace(settings.env, power="small") if phase == "distil" else settings.env
            stages = [
                Demonstrations(
                    find_task(stage), env, run.agent.emulation, [route_of(each)], self._their_view
                )
                for stage, each in self._teachers.items()
            ]
            practice = settings.practice.at(run.counters.steps + 1, finishing=False)
            make_env = partial(Practice, stages, settings=practice)
            play_in(run, self._ppo, make_env, saved_states(settings))
        return self._ppo

    def review(self, update: Update) -> Update:
        return without_drills(update)

    def _require_fit(self, stage: str, teacher: Checkpoint) -> None:
        env, student = teacher.settings.env, self._run.settings.env
        models = dict.fromkeys(("actions", "skip", "past_actions"), student)
        models |= dict.fromkeys(("view", "stack"), self._their_view)
        for key, model in models.items():
            if getattr(env, key) != getattr(model, key):
                raise MarioError(
                    f"{teacher.source} can't teach: its env.{key} is {getattr(env, key)}, and "
                    f"{getattr(model, key)} is needed."
                )
        route = Route(stage, tuple(route_of(teacher)), env.actions, env.skip)
        if (
            teacher.settings.network.recurrent
            or env.resize
            or not route.clears(rom=self._run.agent.emulation.rom)
        ):
            raise MarioError(
                f"{teacher.source} can't teach: that takes a guided policy with a route through "
                f"{stage} on this ROM. Get one with `mario train {stage} --until 0.9`."
            )
