"""One network for several stages: each stage's own policy teaches it, and PPO takes it further."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.agent.progress import Phase
from mario.algorithms.collectors import playing_in
from mario.algorithms.distillation import Distillation
from mario.algorithms.interface import Algorithm, Update
from mario.algorithms.ppo import PPOMaker
from mario.base.errors import MarioError
from mario.envs.make import find_task
from mario.envs.smb.targets import STAGES
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.search.route import Route
from mario.training.search_guide import without_drills
from mario.training.state import RunState


class TeacherGuide:
    """A Guide. In `distil` Mario is small, and in `kickstart` he has any power."""

    def __init__(
        self, run: RunState, teachers: Mapping[str, Checkpoint], new_ppo: PPOMaker
    ) -> None:
        self._run, self._teachers, agent = run, teachers, run.agent
        self._their_view = next(iter(teachers.values())).settings.env
        policies = {}
        for stage, teacher in teachers.items():
            self._require_fit(stage, teacher)
            restored = Agent.restore(teacher, agent.emulation, agent.policy.device.type)
            policies[STAGES.index(stage)] = restored.policy
        distillation = Distillation(policies, run.settings.distillation)
        self._ppo = new_ppo(agent.policy, run.settings.ppo, run.generator, distillation)
        self.optimizer, self.close = self._ppo.optimizer, self._ppo.close
        self._phase: Phase | None = None  # that PPO's environments were made for
        if not run.counters.steps:
            guidance, all_of = run.guidance, teachers.values()
            guidance.search_steps = sum(each.guidance.search_steps for each in all_of)
            guidance.teacher_steps = sum(each.counters.steps for each in all_of)
            guidance.teacher_seconds = sum(each.counters.seconds for each in all_of)

    def algorithm(self) -> Algorithm:
        run, settings = self._run, self._run.settings
        holding = run.counters.steps < settings.distillation.hold_steps
        run.guidance.phase = "distil" if holding else "kickstart"
        if run.guidance.phase != self._phase:
            self._phase = run.guidance.phase
            env = replace(settings.env, power="small") if holding else settings.env
            stages = [
                Demonstrations(
                    find_task(stage),
                    env,
                    run.agent.emulation,
                    [each.guidance.route],
                    self._their_view,
                )
                for stage, each in self._teachers.items()
            ]
            practice = settings.practice.at(run.counters.steps + 1, finishing=False)
            make_env = partial(Practice, stages, settings=practice)
            self._ppo.collect_with(playing_in(make_env), settings.num_envs, run.episodes_seed())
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
        route = Route(stage, tuple(teacher.guidance.route), env.actions, env.skip)
        if (
            teacher.settings.network.recurrent
            or env.resize
            or not route.clears(rom=self._run.agent.emulation.rom)
        ):
            raise MarioError(
                f"{teacher.source} can't teach: that takes a guided policy with a route through "
                f"{stage} on this ROM. Get one with `mario train {stage} --until 0.9`."
            )
