"""`mario train`: the loop."""

import math
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mario import starting
from mario.envs.targets import Target
from mario.goal import Goal
from mario.interrupts import Interrupted, Interrupts
from mario.options import TrainOptions
from mario.report.console import say
from mario.report.reporter import Reporter
from mario.run import RunFiles
from mario.trainer import Trainer


@dataclass(frozen=True)
class TrainResult:
    solved: bool
    steps: int  # the run's total
    start_step: int
    seconds: float  # of this call, evaluation included
    steps_per_second: float
    checkpoint: Path  # the clear if solved, else the latest

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class Loop:
    def __init__(self, trainer: Trainer, files: RunFiles, options: TrainOptions) -> None:
        self.trainer, self.files, self.options = trainer, files, options
        self.goal = Goal.parse(options.until)
        self.solved = False
        self.interrupts = Interrupts()
        self.report = Reporter(files, trainer.counters, options.steps, options.minutes)
        self.saved_step = trainer.counters.steps

    def run(self, resumed: bool) -> None:
        trainer = self.trainer
        self.save()
        if resumed:
            self.evaluate()
        while not self.budget_spent() and not (self.solved and self.goal.stops):
            rollout = trainer.collect(self.options.steps)
            with self.interrupts.deferred():
                self.report.update(rollout.episodes, trainer.learn(rollout))
            if self.save_due():
                self.save()
            if self.evaluation_due():
                self.evaluate()
        self.save()

    def budget_spent(self) -> bool:
        minutes = math.inf if self.options.minutes is None else self.options.minutes
        out_of_steps = self.trainer.counters.steps >= self.options.steps
        return out_of_steps or self.trainer.seconds >= 60 * minutes

    def save_due(self) -> bool:
        return self.trainer.counters.steps - self.saved_step >= self.options.save_every

    def evaluation_due(self) -> bool:
        interval = self.trainer.settings.evaluate_every * self.goal.spacing
        return self.trainer.counters.updates % interval == 0 or self.budget_spent()

    def evaluate(self) -> None:
        def measure(protocol: str, episodes: int) -> float:
            result = self.trainer.evaluate(protocol, episodes)
            self.report.evaluation(protocol, result)
            return result.clear_rate

        verdict = self.goal.judge(measure)
        self.solved |= verdict.met
        if verdict.cleared:
            with self.interrupts.deferred():
                self.trainer.save(self.files.clear)

    def save(self) -> None:
        with self.interrupts.deferred():
            self.trainer.save(self.files.latest)
        self.saved_step = self.trainer.counters.steps

    def result(self) -> TrainResult:
        steps, start, seconds = self.saved_step, self.trainer.start_step, self.trainer.seconds
        path = self.files.clear if self.solved else self.files.latest
        return TrainResult(self.solved, steps, start, seconds, (steps - start) / seconds, path)


def train(options: TrainOptions) -> TrainResult:
    start = None if options.resume is None else starting.read_to_resume(Path(options.resume))
    target = Target.parse(options.target or (start.settings.target if start else "1-1"))
    files = RunFiles(Path(options.out), target)
    with files.locked():
        start = start or starting.own_checkpoint(options, files)
        settings = starting.settle(options, target, start)
        trainer = Trainer(settings, start, options.emulation, options.device)
        source = start.source if start else None
        if kept := files.make_way(source):
            say(f"The earlier run of {target} is now in {kept}.")
        origin = f"from {source} at step {trainer.start_step:,}" if source else "from scratch"
        say(
            f"Training {target} {origin}: preset {settings.preset}, seed {settings.seed}, "
            f"{settings.num_envs} {options.emulator} emulators, {trainer.agent.policy.device}."
        )

        loop = Loop(trainer, files, options)
        with loop.interrupts.caught(), closing(loop.report):
            try:
                loop.run(resumed=start is not None)
            except Interrupted:
                trainer.save(files.latest)
                say(f"Interrupted. Step {trainer.counters.steps:,} is saved in {files.latest}.")
                raise
        return loop.result()
