"""Deciding what a run starts from: nothing, its own latest checkpoint, or another file."""

from dataclasses import replace
from pathlib import Path

from mario import checkpoint
from mario.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.envs.targets import Target
from mario.errors import MarioError
from mario.goal import Goal
from mario.options import TrainOptions
from mario.presets import PRESETS, Settings
from mario.run import RunFiles


def read_to_resume(path: Path) -> Checkpoint:
    try:
        return checkpoint.read(path)
    except UnreadableCheckpoint as error:
        raise MarioError(
            f"{error} Resume from another file with --resume, or start again with --fresh."
        ) from None


def own_checkpoint(options: TrainOptions, files: RunFiles) -> Checkpoint | None:
    """The run's latest, or failing that its clear."""
    found = [path for path in (files.latest, files.clear) if path.exists()]
    return read_to_resume(found[0]) if found and not options.fresh else None


def settle(options: TrainOptions, target: Target, start: Checkpoint | None) -> Settings:
    """The preset's settings or the checkpoint's, then whatever the options say."""
    if start is None:
        settings = PRESETS[options.preset or "fast"]
    else:
        settings = start.settings
        if options.preset not in (None, settings.preset):
            raise MarioError(
                f"{start.source} was trained with --preset {settings.preset}, and can't carry on "
                f"as {options.preset}. Leave out --preset, or start anew with --fresh or --out."
            )
    if Goal.parse(options.until).rate is not None:  # practise under the noise that is judged
        settings = replace(settings, env=replace(settings.env, protocol="sticky"))
    return replace(
        settings,
        target=str(target),
        seed=settings.seed if options.seed is None else options.seed,
        num_envs=options.num_envs or settings.num_envs,
    )
