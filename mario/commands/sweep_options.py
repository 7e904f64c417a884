"""The flags of `mario sweep`, and the `mario train` command that they make for each run."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from tyro.conf import Suppress, UseAppendAction, arg

from mario.base.errors import MarioError, require_range
from mario.commands import permissions
from mario.commands.options import RANGES, OptionalCount
from mario.commands.train_options import OWN_PARTS, TrainOptions
from mario.config import file
from mario.experiments import variations
from mario.experiments.variations import Values

USUAL_SEEDS = (0, 1, 2, 3, 4)  # with fewer than four, no difference can be told from noise
MOST_RUNS = 10_000
NOT_FOR_RUNS = ("film", "push", "private")  # which name one place for a result
# The flags that --vary can't take: those of the sweep as a whole.
FIXED = {"seed", "seeds", "vary", "trials", "metric", "by", "out", "workers", "cluster", "fresh"}
FIXED |= {"dry_run", "json", "config", "set", "settings", "allow_import", *NOT_FOR_RUNS}


@dataclass(frozen=True)
class SweepOptions(TrainOptions):
    seeds: Annotated[tuple[int, ...], arg(metavar="N [N ...]")] = ()
    """By default 0 to 4, or with --trials only 0."""
    vary: UseAppendAction[Annotated[tuple[str, ...], arg(metavar="KEY=A,B")]] = ()
    """A setting or a flag, and its values: ppo.clip=0.1,0.2. With --trials it may be a range:
    ppo.learning_rate=1e-4..1e-2. Give it once for each."""
    trials: OptionalCount = None
    """Have Optuna try so many combinations, and prune the poor ones. It needs --steps."""
    metric: Annotated[str | None, arg(metavar="NAME")] = None
    """What --trials maximises, as for `mario compare`. By default evaluation/mean_score."""
    by: Literal["area", "final"] | None = None
    """A trial's score: the metric's mean over training, which is the default, or its end."""
    out: Path = Path("checkpoints/sweep")
    """The folder in which each run gets a folder of its own."""
    workers: int | None = None
    """Runs that train at once. By default one for each core, or one on a GPU."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Train on this Ray cluster, one run on each of its cores."""
    minutes: float | None = None
    """A time limit on each run."""
    fresh: bool = False
    """Start again. The old runs move to OUT/replaced."""
    dry_run: bool = False
    """Check every combination, list the runs, and write nothing."""
    film: Suppress[Path | None] = None
    push: Suppress[str | None] = None
    private: Suppress[bool] = False
    push_every: Suppress[float] = 30

    @classmethod
    def whole(cls, given: dict[str, Any]) -> Self:
        """The flags that were typed, over those of their config file."""
        options, *later = cls.commands(**given)
        if later:
            raise MarioError(f"{options.config} holds several commands, and a sweep takes one.")
        for name in NOT_FOR_RUNS:
            if getattr(options, name):
                raise MarioError(f"--{name} is for one run of mario train, and not for a sweep.")
        typed = {*given, *(key for text in options.set for key in _keys(text))}
        for each in options.variations:
            if each.key in FIXED:
                advice = " List them with --seeds." if each.key.startswith("seed") else ""
                raise MarioError(f"--vary can't take {each.key}.{advice}")
            part = each.key.rpartition(".")[2]
            if each.key in typed or (part in OWN_PARTS and part in typed):
                raise MarioError(f"The command both sets and varies {each.key}. Do only one.")
            for value in () if "vary" in given else each.values:
                document = file.assignment(f"{each.key}={value}")
                permissions.require_allowed(document, options.source)
        options._check()
        return options

    @property
    def variations(self) -> list[variations.Variation]:
        return variations.parse(self.vary)

    @property
    def all_seeds(self) -> tuple[int, ...]:
        if self.seed is not None:
            return (self.seed,)
        return tuple(dict.fromkeys(self.seeds)) or ((0,) if self.trials else USUAL_SEEDS)

    def training(self, values: Values) -> TrainOptions:
        """The command of a run with these values, but for its folder and its seed."""
        alone = {"workers": 1, "cluster": None, "fresh": False, "dry_run": False}
        shared = {each.name: getattr(self, each.name) for each in fields(TrainOptions)} | alone
        shared["device"] = "cpu" if self.device == "auto" else self.device
        shared |= {"config": None, "set": variations.assignments(values)}
        given = {name: value for name, value in shared.items() if name not in values}
        return TrainOptions.of(**shared).over({}, given)

    def _check(self) -> None:
        if self.seed is not None and self.seeds:
            raise MarioError("--seed and --seeds both name the seeds. Give only --seeds.")
        for seed in self.seeds:
            require_range("--seeds", seed, *RANGES["seed"])
        varied = self.variations
        if self.trials is None:
            if ranges := [each.key for each in varied if each.is_range]:
                raise MarioError(
                    f"A range of {ranges[0]} needs --trials N. Or list values, with commas."
                )
            if self.metric or self.by:
                raise MarioError("--metric and --by are for --trials, and for mario compare.")
        elif not varied or not self.steps:
            raise MarioError(
                "--trials needs --vary, for what to search, and --steps, for a budget."
            )
        elif self.minutes is not None or {"steps", "minutes"} & {each.key for each in varied}:
            raise MarioError("--trials gives every trial the same --steps, and takes no --minutes.")
        else:
            require_range("--trials", self.trials, 1, MOST_RUNS)
        combinations = self.trials or math.prod(len(each.values) for each in varied)
        if (runs := combinations * len(self.all_seeds)) > MOST_RUNS:
            raise MarioError(f"That is {runs:,} runs, and a sweep takes at most {MOST_RUNS:,}.")


def _keys(assignment: str) -> list[str]:
    return [key for key, _ in file.flattened(file.assignment(assignment))]
