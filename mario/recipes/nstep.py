"""Asynchronous n-step Q-learning and Sarsa: `--algo q` and `--algo sarsa`."""

from dataclasses import dataclass, field
from functools import partial

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.nstep_workers import AsynchronousNStep
from mario.algorithms.settings import NStepSettings
from mario.base.errors import MarioError
from mario.config.settings import Settings, recast
from mario.recipes.plain import FAST_PIXELS, plain_preset
from mario.training.phases import Phases
from mario.training.recipe import Recipe, Stateless, practising_as_judged
from mario.training.request import Request
from mario.training.run import Run


@dataclass(frozen=True)
class NStepRunSettings(Settings):
    nstep: NStepSettings = field(default_factory=NStepSettings)


class NStep(Recipe[NStepRunSettings, Stateless]):
    name, settings_type = "n-step", NStepRunSettings

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        return (request.algo or (start and start.settings.algo)) in ("q", "sarsa")

    def preset(self) -> NStepRunSettings:
        """The network, the senses and the clipping of rewards are plain PPO's."""
        plain = plain_preset(self.request)
        nstep = NStepSettings(reward_clip=plain.ppo.reward_clip)
        if plain.network == FAST_PIXELS.network:
            nstep = NStepSettings(
                learning_rate=2.5e-4,
                target_every=10_000,
                epsilon_steps=1_000_000,
                reward_clip=plain.ppo.reward_clip,
            )
        return recast(plain, self.settings_type, algo="q", nstep=nstep)

    def adjusted(self, settings: NStepRunSettings) -> NStepRunSettings:
        return practising_as_judged(settings, self.request)

    def check(self, settings: NStepRunSettings) -> None:
        flags = {"recurrent": settings.network.recurrent, "cluster": self.request.cluster}
        for flag, given in (flags | settings.env.own_parts).items():
            if given:
                raise MarioError(f"--{flag} is for --algo ppo, not {settings.algo}.")
        if self.request.device not in ("auto", "cpu"):
            raise MarioError(
                f"--algo {settings.algo} shares its network on the CPU: leave out --device."
            )

    def phases(self, run: Run[NStepRunSettings, Stateless]) -> Phases:
        agent, settings, workers = run.agent, run.settings, run.learners.size
        algorithm = AsynchronousNStep(
            agent.policy,
            settings.nstep,
            sarsa=settings.algo == "sarsa",
            make_env=partial(agent.task.make_env, settings.lesson_env, agent.emulation),
            envs=[max(1, settings.num_envs // workers)] * workers,
            seed=run.episodes_seed(),
            step=run.counters.steps,
        )
        return Phases(algorithm)
