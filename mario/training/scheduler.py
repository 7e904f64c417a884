"""A policy for each stage: every stage to a first clear, then more for those that do worst."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path

from mario.base.console import duration, say
from mario.base.signals import Signals
from mario.envs.make import find_task
from mario.training import resume
from mario.training.budget import Budget
from mario.training.kept import read_kept, sticky_rate
from mario.training.run_files import RunFiles
from mario.training.stage_workers import StageJob, StageWorkers
from mario.training.until import parse_rate


@dataclass(frozen=True)
class Standing:
    stage: str
    cleared: bool = False
    solved: bool = False  # the command's goal is met
    sticky_rate: float = 0.0  # as the run's own checks found it
    steps: int = 0
    search_steps: int = 0
    seconds: float = 0.0
    updates: int = 0
    method: str = "ppo"


class StageScheduler:
    def __init__(
        self,
        stages: Sequence[str],
        folder: Path,
        until: str,
        budget: Callable[[int], Budget],
        span: Callable[[int], range],
        fresh: bool = False,
    ) -> None:
        """`budget` gives a stage's, from the steps that it has. A job ends with a `span`."""
        self._until, self._span = until, span
        self._deadline = time.monotonic() + budget(0).seconds
        self._files = {name: RunFiles(folder, [find_task(name)]) for name in stages}
        self._unstarted = set(stages if fresh else ())
        self.standings = {name: self._read(name) for name in stages}
        self._began, self._start_steps = time.monotonic(), self._steps()
        self._limits = {name: budget(each.steps).steps for name, each in self.standings.items()}

    def run(self, workers: StageWorkers) -> None:
        running: dict[Future, StageJob] = {}
        with Signals().caught():
            while True:
                busy = {job.stage for job in running.values()}
                for stage in self.waiting(busy)[: workers.size - len(running)]:
                    job = self._next_job(stage)
                    running[workers.start(job, self._files[stage])] = job
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._record(running.pop(future), workers.finish(future))

    def waiting(self, busy: set[str]) -> list[str]:
        """The stages that want another job, most deserving first."""
        goal = parse_rate(self._until) or 1

        def claim(standing: Standing) -> tuple[bool, float]:
            """Steps are in proportion to the shortfall, so a hopeless stage can't take all."""
            untried = not standing.cleared and standing.steps < self._span(0).stop
            return untried, max(goal - standing.sticky_rate, 0.01) / (standing.steps + 1)

        ranked = sorted(self.standings.values(), key=claim, reverse=True)
        wanting = [
            each for each in ranked if not each.solved and each.steps < self._limits[each.stage]
        ]
        return [each.stage for each in wanting if each.stage not in busy and self._minutes_left()]

    def _next_job(self, stage: str) -> StageJob:
        standing = self.standings[stage]
        length = len(self._span(standing.steps))
        steps = min((standing.steps // length + 1) * length, self._limits[stage])
        until, folder = self._until if standing.cleared else "clear", self._files[stage].folder
        return StageJob(stage, folder, until, steps, self._minutes_left(), stage in self._unstarted)

    def _record(self, job: StageJob, met: bool) -> None:
        self._unstarted.discard(job.stage)
        solved = met and job.until == self._until != "never"
        self.standings[job.stage] = now = replace(self._read(job.stage), solved=solved)
        rate = f", {now.sticky_rate:.0%} under sticky" if job.until != "clear" else ""
        cleared = sum(each.cleared for each in self.standings.values())
        left = self._seconds_left(practising=job.until != "clear")
        say(
            f"{job.stage}: {'cleared' if now.cleared else 'not cleared'}{rate}, {now.steps:,} "
            f"steps, {duration(now.seconds)}. {cleared} of {len(self.standings)} are cleared."
            + (f" At most {duration(left)} left." if 0 < left < math.inf else "")
        )

    def _steps(self) -> int:
        return sum(each.steps for each in self.standings.values())

    def _seconds_left(self, practising: bool) -> float:
        """Until the budget is spent. First clears are mostly search, and tell nothing of speed."""
        speed = (self._steps() - self._start_steps) / (time.monotonic() - self._began)
        unsolved = [each for each in self.standings.values() if not each.solved]
        steps = sum(max(self._limits[each.stage] - each.steps, 0) for each in unsolved)
        for_steps = steps / speed if practising and speed > 0 else math.inf
        return min(for_steps, 60 * self._minutes_left()) if steps else 0

    def _read(self, stage: str) -> Standing:
        files = self._files[stage]
        if stage in self._unstarted or (run := resume.own_checkpoint(files)) is None:
            return Standing(stage)
        clear, counters = read_kept(files.clear), run.counters
        rate = sticky_rate(clear.record if clear else None) or 0
        effort = counters.steps, counters.search_steps, counters.seconds, counters.ppo_updates
        solved = clear is not None and self._until == "clear"
        return Standing(
            stage, clear is not None, solved, rate, *effort, (clear or run).counters.method
        )

    def _minutes_left(self) -> float:
        return max(0, self._deadline - time.monotonic()) / 60
