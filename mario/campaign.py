"""`mario train all`: every stage to a first clear, and then more for those that do worst."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mario import starting
from mario.envs.make import find_task
from mario.envs.native import usable_cores
from mario.envs.targets import STAGES
from mario.errors import MarioError
from mario.goal import parse_rate
from mario.interrupts import Interrupts
from mario.options import TrainOptions
from mario.remote.ray_runtime import connected
from mario.report.console import duration, say
from mario.run import RunFiles
from mario.training import TrainResult, train
from mario.turns import LocalTurns, Turns


@dataclass(frozen=True)
class Standing:
    stage: str
    cleared: bool = False
    solved: bool = False  # the command's goal is met
    sticky_rate: float = 0.0  # as the run's own checks found it
    steps: int = 0
    search_steps: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class CampaignResult(TrainResult):
    stages: Sequence[Standing] = ()


def train_one_or_all(options: TrainOptions) -> TrainResult:
    every_stage = str(options.target).strip().lower() == "all"
    return Campaign(options).run() if every_stage else train(options)


class Campaign:
    def __init__(self, options: TrainOptions, stages: Sequence[str] = STAGES) -> None:
        for flag in ("resume", "dry_run", "push", "until_score"):
            if getattr(options, flag) != getattr(TrainOptions, flag):
                raise MarioError(f"--{flag.replace('_', '-')} takes one target, not all.")
        if "curriculum" in options.tables:
            raise MarioError("A curriculum trains one network, and all trains one for each stage.")
        self._options, self._began = options, time.monotonic()
        self._files = {name: RunFiles(Path(options.out), [find_task(name)]) for name in stages}
        self._unstarted = set(stages if options.fresh else ())
        self._standings = {name: self._read(name) for name in stages}
        first = replace(options, target=stages[0])
        settings = starting.settle(first, starting.lessons(first, None), None)
        self._on_ray = options.on_ray(settings)
        self._budget = settings.default_steps if options.steps is None else options.steps
        self._span = settings.ppo.span  # a turn ends with an annealing, and so at its best

    def run(self) -> CampaignResult:
        start_step = sum(standing.steps for standing in self._standings.values())
        running: dict[Future, TrainOptions] = {}
        with _turns(self._options, self._on_ray) as turns, Interrupts().caught():
            while True:
                busy = {options.target for options in running.values()}
                for stage in self._waiting(busy)[: turns.size - len(running)]:
                    options = self._next_turn(stage)
                    running[turns.start(options, self._files[stage])] = options
                if not running:
                    return self._result(start_step)
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._record(running.pop(future), turns.finish(future))

    def _waiting(self, busy: set[str | None]) -> list[str]:
        """The stages that want another turn, most deserving first."""
        goal = parse_rate(self._options.until) or 1

        def claim(standing: Standing) -> tuple[bool, float]:
            """Steps are in proportion to the shortfall, so a hopeless stage can't take all."""
            untried = not standing.cleared and standing.steps < self._span(0).stop
            return untried, max(goal - standing.sticky_rate, 0.01) / (standing.steps + 1)

        ranked = sorted(self._standings.values(), key=claim, reverse=True)
        wanting = [each for each in ranked if not each.solved and each.steps < self._budget]
        return [each.stage for each in wanting if each.stage not in busy and self._minutes_left()]

    def _next_turn(self, stage: str) -> TrainOptions:
        standing, minutes = self._standings[stage], self._minutes_left()
        length = len(self._span(standing.steps))
        turn_end = (standing.steps // length + 1) * length
        return replace(
            self._options,
            target=stage,
            until=self._options.until if standing.cleared else "clear",
            steps=min(turn_end, self._budget),
            minutes=None if minutes == math.inf else minutes,
            fresh=stage in self._unstarted,
            workers=None if self._on_ray else self._options.workers,
            cluster=None,
            threads=1,
        )

    def _record(self, turn: TrainOptions, met: bool) -> None:
        stage = str(turn.target)
        self._unstarted.discard(stage)
        solved = met and turn.until == self._options.until != "never"
        self._standings[stage] = now = replace(self._read(stage), solved=solved)
        rate = f", {now.sticky_rate:.0%} under sticky" if turn.until != "clear" else ""
        cleared = sum(each.cleared for each in self._standings.values())
        say(
            f"{stage}: {'cleared' if now.cleared else 'not cleared'}{rate}, {now.steps:,} steps, "
            f"{duration(now.seconds)}. {cleared} of {len(self._standings)} are cleared."
        )

    def _read(self, stage: str) -> Standing:
        files = self._files[stage]
        as_left = replace(self._options, fresh=stage in self._unstarted)
        if (run := starting.own_checkpoint(as_left, files)) is None:
            return Standing(stage)
        counters, cleared = run.counters, files.clear.exists()
        solved = cleared and self._options.until == "clear"
        effort = counters.steps, run.guidance.search_steps, counters.seconds
        return Standing(stage, cleared, solved, counters.best_rate if cleared else 0, *effort)

    def _minutes_left(self) -> float:
        minutes = math.inf if self._options.minutes is None else self._options.minutes
        return max(0, minutes - (time.monotonic() - self._began) / 60)

    def _result(self, start_step: int) -> CampaignResult:
        stages, seconds = list(self._standings.values()), time.monotonic() - self._began
        steps = sum(standing.steps for standing in stages)
        return CampaignResult(
            solved=all(standing.solved for standing in stages),
            steps=steps,
            start_step=start_step,
            seconds=seconds,
            steps_per_second=(steps - start_step) / seconds,
            checkpoint=Path(self._options.out),
            search_steps=sum(standing.search_steps for standing in stages),
            stages=stages,
        )


@contextmanager
def _turns(options: TrainOptions, on_ray: bool) -> Iterator[Turns]:
    if not on_ray:
        with closing(LocalTurns(min(usable_cores(), len(STAGES)))) as local:
            yield local
        return
    with connected(options.cluster, options.workers) as workers:
        from mario.remote.stages import ClusterTurns

        with closing(ClusterTurns(workers)) as remote:
            yield remote
