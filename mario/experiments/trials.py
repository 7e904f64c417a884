"""The plan of `--trials`: Optuna's TPE proposes values, and its median rule prunes poor trials.

A trial trains in parts, each of which resumes its runs, so workers need no line to the study.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
import optuna
from optuna import distributions
from optuna.trial import TrialState

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.experiments.sweep import Failure, Job
from mario.experiments.variations import Values, Variation, assignments

FILE, VERSION = "trials.json", 1
RUNGS = (0.125, 0.25, 0.5, 1)  # shares of the budget after which a trial is scored
RANDOM_TRIALS = 5  # which are drawn at random and never pruned, for the rest to be measured by
LOG_SCALE_FROM = 10  # a range's high over its low
STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


@dataclass
class Trial:
    parameters: dict[str, int | float | str]
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    scores: list[float] = field(default_factory=list)  # at each rung that it has reached

    @property
    def values(self) -> Values:
        return {key: _written(value) for key, value in self.parameters.items()}


@dataclass
class Stored:
    version: int
    search: dict[str, Any]  # all that must stay the same for scores to be comparable
    trials: list[Trial]


def space_of(
    variations: Sequence[Variation], whole: Collection[str]
) -> dict[str, distributions.BaseDistribution]:
    """`whole` are the keys whose values are whole numbers."""
    space: dict[str, distributions.BaseDistribution] = {}
    for each in variations:
        if not each.is_range:
            space[each.key] = distributions.CategoricalDistribution(each.values)
            continue
        low, high = map(float, each.values)
        log = low > 0 and high / low >= LOG_SCALE_FROM
        if each.key in whole:
            space[each.key] = distributions.IntDistribution(int(low), int(high), log)
        else:
            space[each.key] = distributions.FloatDistribution(low, high, log)
    return space


def read(path: Path) -> Stored:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=Stored)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MarioError(f"{path} is damaged ({error}). Start again with --fresh.") from None
    if stored.version != VERSION:
        raise MarioError(f"{path} has version {stored.version}: upgrade mario-rl.")
    return stored


class Trials:
    def __init__(
        self,
        folder: Path,
        space: dict[str, distributions.BaseDistribution],
        count: int,
        seeds: Sequence[int],
        steps: range,
        search: dict[str, Any],
        score: Callable[[list[Path], int], float],
    ) -> None:
        """`score` is given the folders of a trial's runs, and the step that they have reached."""
        self._folder, self._space, self._count, self._seeds = folder, space, count, seeds
        self._rungs = [steps.start + math.ceil(share * len(steps)) for share in RUNGS]
        self._search, self._score = msgspec.json.decode(msgspec.json.encode(search)), score
        self.trials = self._earlier_trials()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        # With the same seed, a search that is carried on would draw its first values again.
        self._study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(
                seed=len(self.trials), n_startup_trials=RANDOM_TRIALS, constant_liar=True
            ),
            pruner=optuna.pruners.MedianPruner(RANDOM_TRIALS),
        )
        self._asked: dict[int, optuna.Trial] = {}
        self._waiting: deque[Job] = deque()
        self._unfinished: dict[Path, int] = {}  # the trial of each job that waits or runs
        for number, trial in enumerate(self.trials):
            self._take_up(number, trial)

    def folder_of(self, number: int) -> Path:
        return self._folder / f"trial-{number}"

    def next_job(self) -> Job | None:
        if not self._waiting and (number := len(self.trials)) < self._count:
            self._asked[number] = self._study.ask(self._space)
            self.trials.append(Trial(self._asked[number].params))
            self._save()
            self._queue_rung(number)
        return self._waiting.popleft() if self._waiting else None

    def record(self, job: Job, failure: Failure) -> None:
        number = self._unfinished.pop(job.folder)
        trial, asked = self.trials[number], self._asked[number]
        if failure:
            say(f"{job.folder} failed. {failure}")
            trial.state = "failed"
        if number in self._unfinished.values():
            return
        if trial.state == "running":
            trial.scores.append(self._score(self._runs(number), self._rungs[len(trial.scores)]))
            asked.report(trial.scores[-1], len(trial.scores) - 1)
            if len(trial.scores) == len(RUNGS):
                trial.state = "complete"
            elif asked.should_prune():
                trial.state = "pruned"
        self._save()
        if trial.state == "running":
            self._queue_rung(number)
        else:
            self._end(number)

    def _end(self, number: int) -> None:
        trial = self.trials[number]
        value = trial.scores[-1] if trial.state == "complete" else None
        self._study.tell(self._asked[number], value, STATES[trial.state])
        if trial.state == "pruned":  # so that a comparison leaves its short runs out
            for outcome in self.folder_of(number).glob("*/*.outcome"):
                outcome.write_text("pruned\n", encoding="utf-8")
        score = f", scoring {trial.scores[-1]:.4g}" if trial.scores else ""
        say(f"Trial {number} ({' '.join(assignments(trial.values))}): {trial.state}{score}.")

    def _take_up(self, number: int, trial: Trial) -> None:
        """Tell the study of an earlier command's trial. One that failed is tried again."""
        self._study.enqueue_trial(trial.parameters)
        self._asked[number] = asked = self._study.ask(self._space)
        for rung, score in enumerate(trial.scores):
            asked.report(score, rung)
        if trial.state in ("complete", "pruned"):
            self._end(number)
        else:
            trial.state = "running"
            self._queue_rung(number)

    def _queue_rung(self, number: int) -> None:
        trial = self.trials[number]
        for folder, seed in zip(self._runs(number), self._seeds, strict=True):
            self._waiting.append(Job(folder, trial.values, seed, self._rungs[len(trial.scores)]))
            self._unfinished[folder] = number

    def _runs(self, number: int) -> list[Path]:
        return [self.folder_of(number) / f"seed-{seed}" for seed in self._seeds]

    def _earlier_trials(self) -> list[Trial]:
        if not (path := self._folder / FILE).exists():
            return []
        stored = read(path)
        for key in sorted(stored.search | self._search):
            if stored.search.get(key) != self._search.get(key):
                raise MarioError(
                    f"{self._folder} holds a search with another {key}, whose scores would not be "
                    "comparable. Choose another folder with --out, or start again with --fresh."
                )
        return stored.trials

    def _save(self) -> None:
        text = msgspec.json.encode(Stored(VERSION, self._search, self.trials))
        with replacing(self._folder / FILE) as temporary:
            temporary.write_bytes(msgspec.json.format(text))


def _written(value: int | float | str) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
