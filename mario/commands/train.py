"""`mario train`: turn the flags into settings, and hand them to the runner."""

import math
import time
from contextlib import ExitStack, closing, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import Suppress, arg

from mario.agent.hub import localised
from mario.base.console import duration
from mario.base.errors import MarioError
from mario.commands.options import RunOptions
from mario.config.settings import AlgorithmName, GuideName, Settings
from mario.distributed.ray_runtime import connected
from mario.envs.make import find_task
from mario.envs.task import Emulation
from mario.training.budget import Budget
from mario.training.goals import Until, parse_rate
from mario.training.run_files import RunFiles
from mario.training.uploader import Uploader

if TYPE_CHECKING:
    from mario.algorithms.backends import RolloutBackend
    from mario.training.guides import GuideMaker
    from mario.training.resume import Overrides
    from mario.training.state import RunState

IMITATION_ONLY = 50_000  # steps: a guided run as short as that has had no practice to speak of


@dataclass(frozen=True)
class TrainOptions(RunOptions):
    guide: GuideName | None = None
    """search learns from a route, and none is plain PPO. By default search wherever it can serve,
    or the resumed run's."""
    algo: AlgorithmName | None = None
    """By default ppo. The others are asynchronous n-step learners."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    workers: int | None = None
    """For PPO, Ray actors, each with --num-envs emulators. For q and sarsa, processes that share
    them: by default 2."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Join this Ray cluster, instead of starting one here. By default with a worker a core."""
    dry_run: bool = False
    """Try the environment and one update, print the speed, and write nothing."""
    threads: Suppress[int | None] = None  # for the emulators

    def on_ray(self, settings: Settings) -> bool:
        return settings.algo == "ppo" and (self.workers, self.cluster) != (None, None)

    def overrides(self) -> "Overrides":
        from mario.training.resume import Overrides

        named = "target", "preset", "guide", "algo", "seed", "num_envs", "workers", "recurrent"
        flags = {name: getattr(self, name) for name in (*named, "tables", "emulation")}
        return Overrides(**flags, sticky=parse_rate(self.until) is not None)

    def budget(self, default_steps: int) -> Budget:
        seconds = math.inf if self.minutes is None else 60 * self.minutes
        return Budget(default_steps if self.steps is None else self.steps, seconds, self.save_every)

    @property
    def emulation(self) -> Emulation:
        return Emulation(
            self.emulator, self.rom, 1 if self.workers or self.cluster else self.threads
        )


@dataclass(frozen=True)
class TrainResult:
    solved: bool
    steps: int  # the run's total
    start_step: int
    seconds: float  # of this call, evaluation included
    steps_per_second: float
    checkpoint: Path | None  # the clear if solved, else the latest; a dry run has none
    projected_seconds: float | None = None  # a dry run's estimate for the whole budget
    search_steps: int = 0  # the run's total; the budget and `steps` are the policy's own

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        if self.checkpoint is None:
            return (
                f"The environment and an update work, at about {self.steps_per_second:,.0f} "
                f"steps/s. The budget would take {duration(self.projected_seconds or 0)}, "
                "evaluation aside. Nothing was written."
            )
        if self.solved and self.steps == self.start_step:
            return (
                f"Already solved at step {self.steps:,}: {self.checkpoint}. "
                "Train on with --until never or a higher goal, or start again with --fresh."
            )
        outcome = "Solved" if self.solved else "The budget ran out"
        effort = f"{self.steps:,} steps"
        if self.search_steps:
            effort += f" and {self.search_steps:,} of search, {duration(self.seconds)}"
        else:
            effort += f", {duration(self.seconds)}, {self.steps_per_second:,.0f} steps/s"
        advice = ""
        if self.solved and self.steps < IMITATION_ONLY and self.search_steps:
            advice = (
                "\nSo far it knows one way through. For a player that copes with noise: --until 0.9"
            )
        return f"{outcome}: {effort}. Saved in {self.checkpoint}.{advice}"


def train(options: TrainOptions, make_guide: "GuideMaker | None" = None) -> TrainResult:
    from mario.training import resume
    from mario.training.guides import guide_for
    from mario.training.runner import Runner
    from mario.training.state import RunState

    overrides = options.overrides()
    start = resume.read_to_resume(localised(Path(options.resume))) if options.resume else None
    curriculum = resume.lessons(overrides, start)
    files = RunFiles(Path(options.out), [find_task(lesson.target or "") for lesson in curriculum])
    with nullcontext() if options.dry_run else files.locked(), ExitStack() as stack:
        start = start or (None if options.fresh else resume.own_checkpoint(files))
        settings = resume.resolve_settings(overrides, curriculum, start)
        _refuse_flags_of_ppo(options, settings)
        budget = options.budget(settings.default_steps)
        if options.dry_run:  # of PPO itself, which is where a long run's time goes
            settings = replace(settings, guide="none")
            return _rehearse(RunState(settings, start, options.emulation, options.device), budget)
        make_guide = make_guide or partial(guide_for, backend=_backend(options, settings, stack))
        run = RunState(settings, start, options.emulation, options.device)
        until = Until(parse_rate(options.until), options.until_score, options.until != "never")
        runner = Runner(run, make_guide, files, budget, until, uploader := _uploader(options))
        runner.run()
        seconds, steps = run.seconds, run.counters.steps
        if uploader:
            uploader.finish(runner.result)

    speed = (steps - run.start_step) / seconds
    result = TrainResult(runner.solved, steps, run.start_step, seconds, speed, runner.result)
    return replace(result, search_steps=run.guidance.search_steps)


def _refuse_flags_of_ppo(options: TrainOptions, settings: Settings) -> None:
    if settings.algo != "ppo" and options.cluster is not None:
        raise MarioError(f"--cluster is for --algo ppo, not {settings.algo}.")
    if settings.algo != "ppo" and options.device not in ("auto", "cpu"):
        raise MarioError(
            f"--algo {settings.algo} shares its network on the CPU: leave out --device."
        )


def _backend(options: TrainOptions, settings: Settings, stack: ExitStack) -> "RolloutBackend":
    from mario.algorithms.backends import LocalRollouts

    if not options.on_ray(settings):
        return LocalRollouts
    workers = stack.enter_context(connected(options.cluster, options.workers))
    from mario.distributed.actor_pool import ActorPool

    return ActorPool(workers)


def _uploader(options: TrainOptions) -> Uploader | None:
    flags = [f"--rom={options.rom}"] if options.rom else []
    return Uploader(options.push, options.push_every, flags) if options.push else None


def _rehearse(run: "RunState", budget: Budget) -> TrainResult:
    """A dry run. It times one iteration, after a short one that pays for warming up."""
    from mario.training.guides import guide_for

    start = run.start_step
    with closing(guide_for(run)) as guide:
        for most_steps in (run.settings.num_envs * 16, 10**9):
            began, algorithm = time.monotonic(), guide.algorithm()
            update = algorithm.update(algorithm.collect(most_steps), start)
            assert update is not None
            run.count(update)
            speed = update.steps / (time.monotonic() - began)
    projected = min(max(budget.steps - start, 0) / speed, budget.seconds)
    return TrainResult(False, start, start, run.seconds, speed, None, projected)
