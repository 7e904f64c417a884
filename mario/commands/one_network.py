"""`mario train --one-network`: a teacher for each stage, and then one network that they teach."""

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mario.base.console import duration, say
from mario.base.errors import MarioError
from mario.commands.train import TrainOptions, TrainResult, train
from mario.commands.train_all import train_all
from mario.envs.smb.targets import STAGES

if TYPE_CHECKING:
    from mario.agent.checkpoint import Checkpoint


@dataclass(frozen=True)
class OneNetworkResult(TrainResult):
    teacher_steps: int = 0  # all teachers', whenever they were trained
    teacher_seconds: float = 0.0

    def describe(self) -> str:
        spent = f"{self.teacher_steps:,} steps and {duration(self.teacher_seconds)} of one core"
        return (
            f"{super().describe()}\nIts teachers took {spent}."
            if self.teacher_steps
            else super().describe()
        )


def train_one_network(options: TrainOptions) -> TrainResult:
    from mario.training.teacher_guide import TeacherGuide

    for flag in ("guide", "preset", "until_score"):
        if getattr(options, flag) is not None:
            raise MarioError(
                f"--one-network has its own recipe: leave out --{flag.replace('_', '-')}."
            )
    if strangers := [stage for stage in options.stages if stage not in STAGES]:
        raise MarioError(f"--one-network learns stages from 1-1 to 8-4, not {strangers[0]}.")
    if "curriculum" in options.tables:
        raise MarioError("--one-network learns its stages together, and a curriculum in turn.")
    if options.teachers is not None and not Path(options.teachers).is_dir():
        raise MarioError(
            f"--teachers takes a folder of checkpoints, and {options.teachers} is none."
        )
    if options.dry_run:
        return train(options)
    began = time.monotonic()
    teachers = _teachers(options)
    spent = time.monotonic() - began
    if teachers is None:
        advice = "The teachers are not all trained yet. Run it again to carry on."
        return TrainResult(
            False, 0, 0, spent, 0, Path(options.out), method="search+ppo", advice=advice
        )
    if options.minutes is not None:
        options = replace(options, minutes=max(options.minutes - spent / 60, 0))
    result = train(options, partial(TeacherGuide, teachers=teachers))
    return OneNetworkResult(
        **vars(replace(result, seconds=result.seconds + spent)),
        teacher_steps=sum(each.counters.steps for each in teachers.values()),
        teacher_seconds=sum(each.counters.seconds for each in teachers.values()),
    )


def _teachers(options: TrainOptions) -> "dict[str, Checkpoint] | None":
    """By stage. Those that are lacking are trained, and None means that time ran out first."""
    from mario.agent import checkpoint
    from mario.recipes import finding
    from mario.training import resume

    overrides, own = options.overrides(), Path(options.out, "teachers")
    settings = resume.resolve_settings(overrides, resume.lessons(overrides, None), None)
    folders = [Path(options.teachers)] if options.teachers else []
    begun = (
        finding.one_network_run(Path(options.out), ",".join(options.stages)) and not options.fresh
    )
    if begun or options.resume:  # then its teachers are finished, wherever they are
        folders += [own, *finding.SHIPPED_FOLDERS]

    if lacking := [stage for stage in options.stages if not finding.first_run(stage, *folders)]:
        rate, steps = settings.distillation.teacher_rate, settings.distillation.teacher_steps
        say(f"Training {len(lacking)} teachers in {own}, each to {rate:.0%} or {steps:,} steps.")
        shared = {
            key: getattr(options, key) for key in ("seed", "minutes", "rom", "workers", "cluster")
        }
        theirs = TrainOptions(
            "all", out=own, guide="search", until=str(rate), steps=steps, **shared
        )
        if not all(
            each.solved or each.steps >= steps for each in train_all(theirs, lacking).stages
        ):
            return None
    paths = {
        stage: path for stage in options.stages if (path := finding.first_run(stage, *folders, own))
    }
    homes = sorted({str(path.parent) for path in paths.values()})
    say(f"The teachers are in {' and '.join(homes)}.")
    return {stage: checkpoint.read(path) for stage, path in paths.items()}
