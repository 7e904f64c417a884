"""A sweep's loop, which keeps each worker busy with the next job of a plan, and the grid's plan."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mario.base.console import say
from mario.base.signals import Signals
from mario.experiments.variations import Values, Variation, folder_name

Failure = str | None  # why a job failed, if it did
Work = Callable[[Path], Failure]  # trains in a folder. It must pickle


@dataclass(frozen=True)
class Job:
    """One run, or with `steps` its part up to there."""

    folder: Path
    values: Values
    seed: int
    steps: int | None = None


class Plan(Protocol):
    def next_job(self) -> Job | None:
        """None if there is no job for now. Recording one may make more."""

    def record(self, job: Job, failure: Failure) -> None: ...


class Workers(Protocol):
    size: int  # how many jobs can run at once

    def start(self, work: Work, folder: Path) -> Future: ...

    def finish(self, future: Future) -> Failure:
        """The job's folder is then up to date."""

    def close(self) -> None: ...


def run(plan: Plan, workers: Workers, work_for: Callable[[Job], Work | None]) -> None:
    """`work_for` gives None for a job that an earlier command has finished."""
    running: dict[Future, Job] = {}
    with Signals().caught():
        while True:
            while len(running) < workers.size and (job := plan.next_job()):
                if work := work_for(job):
                    running[workers.start(work, job.folder)] = job
                else:
                    plan.record(job, None)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                plan.record(running.pop(future), workers.finish(future))


class Grid:
    """Every combination, seed by seed, so that a sweep which is cut short is still balanced."""

    def __init__(
        self,
        folder: Path,
        variations: Sequence[Variation],
        seeds: Sequence[int],
        describe: Callable[[Path], str],
    ) -> None:
        """`describe` says how the run in a folder ended."""
        keys = [each.key for each in variations]
        chosen = itertools.product(*(each.values for each in variations))
        combinations = [dict(zip(keys, values, strict=True)) for values in chosen]
        self.jobs = [
            Job(folder / folder_name(values) / f"seed-{seed}", values, seed)
            for seed in seeds
            for values in combinations
        ]
        self.failures: dict[Path, Failure] = {}  # of each job that has ended
        self._waiting, self._describe = iter(self.jobs), describe

    def next_job(self) -> Job | None:
        return next(self._waiting, None)

    def record(self, job: Job, failure: Failure) -> None:
        self.failures[job.folder] = failure
        outcome = f"failed. {failure}" if failure else self._describe(job.folder)
        say(f"{len(self.failures)} of {len(self.jobs)}: {job.folder}: {outcome}")
