"""The runs of a sweep: each one's command, whether it has finished, and training it."""

import os
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import spaces

from mario.agent import checkpoint
from mario.agent.agent import spaces_of
from mario.agent.hub import localised
from mario.base.console import duration
from mario.base.errors import MarioError
from mario.base.signals import Interrupted
from mario.commands.sweep_options import SweepOptions
from mario.commands.train import train
from mario.commands.train_options import TrainOptions
from mario.config import file
from mario.envs.smb.targets import means_all
from mario.experiments.scores import ENDED, outcome_of
from mario.experiments.sweep import Failure, Job, Work
from mario.experiments.variations import Values, assignments
from mario.models.threads import on_threads
from mario.recipes.choice import choose
from mario.training import history, resume
from mario.training.run_files import metrics_beside

LOG = "log.txt"
# What may change from one command to the next, for the same run to carry on.
BUDGET, GOAL = ("steps", "minutes"), ("until", "until_score")
MACHINE = ("resume", "device", "workers", "emulator")


class Combination:
    """The command that some values make. Making it refuses whatever `mario train` would."""

    def __init__(self, sweep: SweepOptions, values: Values) -> None:
        options = sweep.training(values)
        if means_all(options.target) and not options.one_network:
            raise MarioError(
                "A sweep trains single runs. For several stages: --vary target=1-1,1-2"
            )
        start = resume.read_to_resume(localised(options.resume)) if options.resume else None
        if start is not None:
            options = options.keeping_the_goal(start.settings, start.history)
        source = " ".join(["--vary", *assignments(values)]) if values else options.source
        self._request = replace(options.request(start.settings if start else None), source=source)
        self._recipe = choose(self._request, start)
        self.settings = self._recipe.settings()
        first = start.counters.steps if start else 0
        budget = options.budget(self.settings.default_steps, first, self._recipe.end(self.settings))
        self.steps = range(first, budget.steps)
        self.options = replace(options, steps=self.steps.stop)

    @property
    def memory(self) -> int:
        observations, _ = spaces_of(self.settings, self.options.emulation)
        assert isinstance(observations, spaces.Dict)
        return self._recipe.memory(self.settings, observations, 1)

    @property
    def flags(self) -> dict[str, Any]:
        """As a checkpoint records them."""
        return dict(file.flattened(self.options.recorded(self._request)))

    def work_for(self, job: Job) -> Work | None:
        """None if the job's folder holds this run, finished. Another run there is refused."""
        options = replace(self.options, seed=job.seed, steps=job.steps or self.options.steps)
        work = partial(_train, options)
        if (metrics := metrics_in(job.folder)) is None:
            return work
        try:
            commands = checkpoint.read(metrics.with_suffix(".pt")).history
        except MarioError:  # which fails this run alone, when it meets the file
            return work
        before = dict(file.flattened(commands[-1].flags)) if commands else {}
        now = self.flags | {"seed": job.seed, "steps": options.steps}
        changed = {key for key in before | now if before.get(key) != now.get(key)} - {*MACHINE}
        if changed - {*BUDGET, *GOAL}:
            theirs = history.line(commands[-1]) if commands else "an earlier release"
            raise MarioError(
                f"{job.folder} holds a run of another command: {theirs}. Choose another folder "
                "with --out, or start again with --fresh."
            )
        outcome = outcome_of(metrics)
        if outcome == "solved" and options.until != "never":
            changed -= {*BUDGET}
        return None if outcome in ENDED and not changed else work


def metrics_in(folder: Path) -> Path | None:
    """The metrics of the folder's run, once that has a checkpoint."""
    found = (path for path in folder.glob("[!.]*.jsonl") if path.with_suffix(".pt").exists())
    return next(found, None)


def describe(folder: Path) -> str:
    if (metrics := metrics_in(folder)) is None:
        return "not begun."
    counters = checkpoint.read(metrics.with_suffix(".pt")).counters
    return f"{outcome_of(metrics)}, {counters.steps:,} steps, {duration(counters.seconds)}."


def _train(options: TrainOptions, folder: Path) -> Failure:
    """A worker's job. What the run says goes to a log in its folder."""
    if options.resume and (metrics := metrics_in(folder)):
        options = replace(options, resume=metrics.with_suffix(".pt"))  # not its origin again
    folder.mkdir(parents=True, exist_ok=True)
    log = (folder / LOG).open("a", buffering=1, encoding="utf-8", errors="replace")
    with log, redirect_stderr(log), redirect_stdout(log), on_threads(1):
        try:
            result = train(replace(options, out=folder))
        except Interrupted:  # it has saved
            os._exit(0)
        except (MarioError, OSError) as error:
            print(error)
            return str(error)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            return f"It raised {error!r}. The traceback is in its {LOG}."
        print(result.describe())
    if result.checkpoint is None or not result.checkpoint.is_file():
        return result.advice  # its time ran out before it could begin
    # A run that was stopped at its very end has nothing left to train, and so writes nothing.
    outcome = metrics_beside(result.checkpoint).with_suffix(".outcome")
    outcome.write_text("solved\n" if result.solved else "out of budget\n", encoding="utf-8")
    return None
