"""The training loop, for every target and every learner."""

import math
from pathlib import Path

from mario.evaluation import EvalResult
from mario.goal import ClearGoal, Goal, ScoreGoal, Verdict, parse_rate
from mario.interrupts import Interrupted, Interrupts
from mario.options import TrainOptions
from mario.report.console import say
from mario.report.reporter import Reporter
from mario.run import RunFiles
from mario.sharing.pusher import Pusher
from mario.trainer import Trainer

SECONDS_BETWEEN_SAVES = 10  # not steps, since presets differ in speed hundreds of times over


class Loop:
    def __init__(
        self, trainer: Trainer, files: RunFiles, options: TrainOptions, budget: int
    ) -> None:
        self.trainer, self.files, self.options, self.budget = trainer, files, options, budget
        self.counters = trainer.counters
        self.solved = False
        self.interrupts = Interrupts()
        self.verdict = Verdict(cleared=False, met=False)  # the latest
        self.report = Reporter(files, trainer, budget, options.minutes)
        self.pusher = Pusher(options) if options.push else None
        self.saved_step = self.evaluated_step = self.counters.steps
        self.saved_seconds = trainer.seconds

    def run(self, resumed: bool) -> None:
        self.save()
        if resumed:
            self.evaluate()
        while not self.finished():
            learn = self.trainer.prepare(self.steps_left())
            with self.interrupts.deferred():
                update = learn()
                self.report.update(update)
            if self.save_due():
                self.save()
            if self.evaluation_due() or (update and update.worth_checking):
                self.evaluate()
            if self.pusher and self.pusher.due():
                self.save()
                self.pusher.start_midway(self.files.latest)
        self.save()

    def run_until_stopped(self, resumed: bool) -> None:
        """`run`, saving on Ctrl-C and SIGTERM."""
        with self.interrupts.caught():
            try:
                self.run(resumed)
            except Interrupted:
                self.trainer.close()  # first, so that no worker changes what is being saved
                self.trainer.save(self.files.latest)
                say(f"Interrupted. Step {self.counters.steps:,} is saved in {self.files.latest}.")
                raise
            finally:
                self.trainer.close()
                self.report.close()
                if self.pusher:
                    self.pusher.close()

    @property
    def result(self) -> Path:
        return self.files.clear if self.solved else self.files.latest

    @property
    def best_rate(self) -> float:
        return self.counters.best_rate if self.files.clear.exists() else 0

    def upload_result(self) -> None:
        if self.pusher:
            self.pusher.finish(self.result)

    def finished(self) -> bool:
        minutes = math.inf if self.options.minutes is None else self.options.minutes
        reached_goal = self.solved and self.options.until != "never"
        return reached_goal or self.steps_left() <= 0 or self.trainer.seconds >= 60 * minutes

    def steps_left(self) -> int:
        return int(min(self.budget - self.counters.steps, self.lesson_steps_left()))

    def lesson_steps_left(self) -> float:
        return (
            self.counters.lesson_start
            + (self.trainer.lesson.steps or math.inf)
            - self.counters.steps
        )

    def goal(self) -> Goal:
        task, settings = self.trainer.agent.task, self.trainer.settings
        wishes = self.trainer.lesson.until_score, self.options.until_score, task.threshold
        score = next((wish for wish in wishes if wish is not None), None)
        if task.has_flag and score is None:
            return ClearGoal(parse_rate(self.options.until), self.best_rate)
        practised = settings.env.protocol
        protocol = practised if practised in task.protocols else task.protocols[0]
        return ScoreGoal(score, protocol, settings.evaluation)

    def save_due(self) -> bool:
        if self.options.save_every is None:
            return self.trainer.seconds - self.saved_seconds >= SECONDS_BETWEEN_SAVES
        return self.counters.steps - self.saved_step >= self.options.save_every

    def evaluation_due(self) -> bool:
        spacing = self.goal().spacing(self.verdict, self.counters.recent_clears)
        interval = self.trainer.settings.evaluation.every * spacing
        return self.counters.steps // interval > self.evaluated_step // interval or self.finished()

    def evaluate(self) -> None:
        trainer = self.trainer
        self.verdict = verdict = self.goal().judge(self.measure)
        self.evaluated_step = self.counters.steps
        if trainer.on_last_lesson:
            self.solved |= verdict.met
            if verdict.improves_on(self.best_rate):
                self.counters.best_rate = verdict.rate
                with self.interrupts.deferred():
                    trainer.save(self.files.clear)
                self.save()  # or after a crash, a worse policy could replace that one
        elif verdict.met or self.lesson_steps_left() <= 0:
            with self.interrupts.deferred():
                trainer.next_lesson()
            self.save()
            number, target = trainer.settings.lesson + 1, trainer.settings.target
            say(f"Step {self.counters.steps:,}: on to lesson {number}, {target}.")

    def measure(self, protocol: str, episodes: int) -> EvalResult:
        result = self.trainer.evaluate(protocol, episodes)
        self.report.evaluation(self.trainer.settings.target, protocol, result)
        return result

    def save(self) -> None:
        with self.interrupts.deferred():
            self.trainer.save(self.files.latest)
        self.saved_step, self.saved_seconds = self.counters.steps, self.trainer.seconds
