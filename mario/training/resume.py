"""Deciding what a run starts from, and with which settings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mario.agent import checkpoint
from mario.agent.agent import spaces_of
from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.base.errors import MarioError
from mario.config import file
from mario.config.presets import preset_for
from mario.config.settings import AlgorithmName, GuideName, Lesson, Settings
from mario.envs.make import find_task, find_tasks
from mario.envs.smb.targets import STAGES
from mario.envs.task import Emulation
from mario.training.run_files import RunFiles

SEQUENCE_STEPS = 16  # for a recurrent core
WORKERS = 2


@dataclass(frozen=True)
class Overrides:
    """The settings that a command names. None leaves the preset's, or the resumed run's."""

    target: str | None = None
    preset: str | None = None
    guide: GuideName | None = None
    algo: AlgorithmName | None = None
    seed: int | None = None
    num_envs: int | None = None
    workers: int | None = None
    recurrent: bool = False
    sticky: bool = False  # the goal is a rate under that protocol
    tables: dict[str, Any] = field(default_factory=dict)  # of the config file
    emulation: Emulation = field(default_factory=Emulation)


def read_to_resume(path: Path) -> Checkpoint:
    try:
        return checkpoint.read(path)
    except UnreadableCheckpoint as error:
        raise MarioError(
            f"{error} Resume from another file with --resume, or start again with --fresh."
        ) from None


def own_checkpoint(files: RunFiles) -> Checkpoint | None:
    """The run's latest, or failing that its clear."""
    found = [path for path in (files.latest, files.clear) if path.exists()]
    return read_to_resume(found[0]) if found else None


def lessons(overrides: Overrides, start: Checkpoint | None) -> tuple[Lesson, ...]:
    """The curriculum, with every target named. A plain run is a curriculum of one lesson."""
    written: tuple[Lesson, ...] = overrides.tables.get("curriculum", ())
    if overrides.target is None and not written and start is not None:
        return start.settings.curriculum
    tasks = find_tasks(overrides.target or "1-1")
    if not written or len(tasks) > 1:
        return tuple(Lesson(task.name) for task in tasks)
    return tuple(
        replace(each, target=find_task(each.target or tasks[0].name).name) for each in written
    )


def resolve_settings(
    overrides: Overrides, curriculum: tuple[Lesson, ...], start: Checkpoint | None
) -> Settings:
    """The preset's settings or the checkpoint's, then the config file's, then the flags."""
    task = find_task(curriculum[0].target or "")
    guide = _guide(overrides, curriculum, start)
    if start is None:
        arguments = overrides.tables.get("env", {}).get("arguments", {}) | curriculum[0].arguments
        settings = preset_for(overrides.preset or "fast", task, arguments, guide)
    else:
        settings = start.settings
        if find_task(settings.target).family != task.family:
            raise MarioError(
                f"{start.source} plays {settings.target}, and can't learn {task.name}."
            )
        if (
            _targets(settings.curriculum) == _targets(curriculum)
            and "curriculum" not in overrides.tables
        ):
            curriculum = settings.curriculum
    settings = file.apply(overrides.tables, settings)
    if overrides.recurrent:
        settings = replace(settings, network=replace(settings.network, recurrent=True))
    if settings.network.recurrent and settings.ppo.sequence_steps == 1:
        settings = replace(settings, ppo=replace(settings.ppo, sequence_steps=SEQUENCE_STEPS))
    if overrides.sticky:  # practise under the noise that is judged
        if task.goal != "clear":
            raise MarioError(f"{task.name} has no flag to give a clear rate. Use --until-score.")
        settings = replace(settings, env=replace(settings.env, protocol="sticky"))

    algo = overrides.algo or settings.algo
    settings = replace(
        settings,
        preset=overrides.preset or settings.preset,
        curriculum=curriculum,
        algo=algo,
        guide=guide,
        seed=settings.seed if overrides.seed is None else overrides.seed,
        num_envs=overrides.num_envs or settings.num_envs,
    )
    if algo != "ppo":  # PPO's workers change nothing that a checkpoint needs
        workers = overrides.workers or (settings.workers if start else WORKERS)
        settings = replace(settings, workers=workers)
    if start is not None:
        _refuse_other_network(settings, start)
    _refuse_mismatches(settings)
    _refuse_unlike_lessons(settings, overrides.emulation)
    return settings.for_lesson(_lesson_to_begin(settings, start))


def _guide(
    overrides: Overrides, curriculum: tuple[Lesson, ...], start: Checkpoint | None
) -> GuideName:
    """Search wherever it can serve, except in a classic run or one that began without it."""
    earlier = start.settings if start else Settings()
    recurrent = overrides.tables.get("network", {}).get("recurrent", earlier.network.recurrent)
    needs = {
        "one stage of Mario": len(curriculum) == 1 and curriculum[0].target in STAGES,
        "--algo ppo": (overrides.algo or earlier.algo) == "ppo",
        "a policy without --recurrent": not (overrides.recurrent or recurrent),
        "the save states of --emulator native": overrides.emulation.emulator == "native",
    }
    lacking = [need for need, met in needs.items() if not met]
    if overrides.guide == "search" and lacking:
        raise MarioError(f"--guide search needs {lacking[0]}. Use --guide none.")
    if lacking or overrides.guide:
        return overrides.guide or "none"
    return earlier.guide if start else "none" if overrides.preset == "classic" else "search"


def _lesson_to_begin(settings: Settings, start: Checkpoint | None) -> int:
    """The checkpoint's, if the lessons so far are the same. Their goals and the rest may change."""
    if start is None:
        return 0
    old, new = (
        [(lesson.target, lesson.arguments) for lesson in of.curriculum[: start.settings.lesson + 1]]
        for of in (start.settings, settings)
    )
    return start.settings.lesson if old == new else 0


def _targets(curriculum: tuple[Lesson, ...]) -> list[str | None]:
    return list(dict.fromkeys(lesson.target for lesson in curriculum))


def _refuse_other_network(settings: Settings, start: Checkpoint) -> None:
    def fixed(of: Settings) -> dict[str, object]:
        keys = "actions", "past_actions", "view", "resize", "stack"
        senses = {key: getattr(of.env, key) for key in keys}
        return {"preset": of.preset, "algo": of.algo} | vars(of.network) | senses

    for (key, old), new in zip(
        fixed(start.settings).items(), fixed(settings).values(), strict=True
    ):
        if old != new:
            raise MarioError(
                f"{start.source} was trained with {key} {old}, and can't carry on with {new}. "
                "Leave that as it was, or start anew with --fresh or --out."
            )


def _refuse_mismatches(settings: Settings) -> None:
    if settings.algo == "ppo":
        return
    if settings.network.recurrent:
        raise MarioError(f"--recurrent is for --algo ppo, not {settings.algo}.")
    if not settings.nstep.final_epsilons:
        raise MarioError("nstep.final_epsilons needs at least one value.")


def _refuse_unlike_lessons(settings: Settings, emulation: Emulation) -> None:
    """Fail now, not hours in, if one network can't take them all."""
    first, *others = map(settings.for_lesson, range(len(settings.curriculum)))
    for number, other in enumerate(others, 2):
        alike = find_task(other.target).family == find_task(first.target).family
        if not alike or spaces_of(other, emulation) != spaces_of(first, emulation):
            raise MarioError(
                f"Lesson {number} ({other.target}) has other observations or actions than "
                f"lesson 1 ({first.target}), so one network can't learn both."
            )
