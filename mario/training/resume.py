"""Deciding what a run starts from, and with which settings."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mario.agent import checkpoint
from mario.agent.agent import spaces_of
from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.algorithms.settings import PPOSettings
from mario.base import plugins
from mario.base.console import say
from mario.base.errors import MarioError
from mario.config import file
from mario.config.presets import fine_tuning, one_network, preset_for, with_search
from mario.config.settings import AlgorithmName, GuideName, Lesson, Settings
from mario.envs.make import find_task, find_tasks
from mario.envs.smb.targets import is_stage
from mario.envs.task import Emulation, Task
from mario.search.route import Route
from mario.training.run_files import RunFiles

SEQUENCE_STEPS = 16  # for a recurrent core
WORKERS = 2


@dataclass(frozen=True)
class Overrides:
    """The settings that a command names. None leaves the preset's, or the resumed run's."""

    target: str | None = None
    stages: tuple[str, ...] = ()  # for one network, in place of the target
    preset: str | None = None
    guide: GuideName | None = None
    algo: AlgorithmName | None = None
    seed: int | None = None
    num_envs: int | None = None
    workers: int | None = None
    recurrent: bool = False
    route: Route | None = None  # to learn from, in place of any that search would find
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
    if overrides.stages:
        return (Lesson(overrides.stages[0]),)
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
    task, guide = find_task(curriculum[0].target or ""), _guide(overrides, curriculum, start)
    if start is None:
        arguments = overrides.tables.get("env", {}).get("arguments", {}) | curriculum[0].arguments
        settings = preset_for(overrides.preset or "fast", task, arguments, guide)
        settings = one_network(overrides.stages) if overrides.stages else settings
        if route := overrides.route:
            actions = (route.in_action_set(settings.env.actions) or route).action_set
            settings = replace(
                settings, env=replace(settings.env, actions=actions, skip=route.skip)
            )
    else:
        settings = _carried_over(start, task, overrides.stages, guide)
        same = _targets(start.settings.curriculum) == _targets(curriculum)
        if same and "curriculum" not in overrides.tables:
            curriculum = start.settings.curriculum
    settings = replace(
        settings, curriculum=curriculum, guide="teachers" if overrides.stages else guide
    )
    if overrides.sticky and task.goal != "clear":
        raise MarioError(f"{task.name} has no flag to give a clear rate. Use --until-score.")
    settings = _overridden(settings, overrides)
    if settings.algo != "ppo":  # PPO's workers change nothing that a checkpoint needs
        workers = overrides.workers or (settings.workers if start else WORKERS)
        settings = replace(settings, workers=workers)
    if start is not None:
        _refuse_other_network(settings, start)
    _refuse_mismatches(settings)
    _require_own_parts(settings, task)
    _refuse_unlike_lessons(settings, overrides.emulation)
    _mention_shorter_sequences(settings.ppo)
    return settings.for_lesson(_lesson_to_begin(settings, start))


def guided_settings(settings: Settings, overrides: Overrides) -> Settings:
    """Those that an `auto` run takes when search joins in."""
    return _overridden(with_search(settings), overrides)


def _carried_over(
    start: Checkpoint, task: Task, stages: tuple[str, ...], guide: GuideName
) -> Settings:
    """A checkpoint's settings, changed as far as the new run is of another kind."""
    settings = start.settings
    if find_task(settings.target).family != task.family:
        raise MarioError(f"{start.source} plays {settings.target}, and can't learn {task.name}.")
    if stages and not settings.stages:
        raise MarioError(
            f"{start.source} is one stage's policy, so --one-network can't carry it on. It can "
            "teach: see --teachers."
        )
    if settings.stages:
        return (
            replace(settings, stages=stages)
            if stages
            else fine_tuning(settings, start.counters.steps)
        )
    return with_search(settings) if (settings.guide, guide) == ("auto", "search") else settings


def _overridden(settings: Settings, overrides: Overrides) -> Settings:
    if overrides.route:
        settings = replace(settings, practice=replace(settings.practice, routes=1))
    settings = file.apply(overrides.tables, settings)
    if overrides.recurrent:
        settings = replace(settings, network=replace(settings.network, recurrent=True))
    if settings.network.recurrent and settings.ppo.sequence_steps == 1:
        settings = replace(settings, ppo=replace(settings.ppo, sequence_steps=SEQUENCE_STEPS))
    # Practise under the noise that is judged, once a first clear is no longer the aim.
    search_will_join = settings.guide == "auto" and overrides.emulation.emulator == "native"
    if overrides.sticky and not search_will_join and settings.env.protocol != "hard":
        settings = replace(settings, env=replace(settings.env, protocol="sticky"))
    named = {key: getattr(overrides, key) for key in ("preset", "algo", "seed", "num_envs")}
    return replace(settings, **{key: value for key, value in named.items() if value is not None})


def _guide(
    overrides: Overrides, curriculum: tuple[Lesson, ...], start: Checkpoint | None
) -> GuideName:
    """`auto` wherever search can serve, except in a classic run or one that has another guide."""
    earlier = start.settings if start else Settings()
    recurrent = overrides.tables.get("network", {}).get("recurrent", earlier.network.recurrent)
    needs = {
        "one stage of Mario": len(curriculum) == 1 and is_stage(curriculum[0].target or ""),
        "--algo ppo": (overrides.algo or earlier.algo) == "ppo",
        "a policy without --recurrent": not (overrides.recurrent or recurrent),
    }
    if lacking := [need for need, met in needs.items() if not met]:
        if overrides.stages:
            raise MarioError(f"--one-network needs {lacking[0]}.")
        if overrides.guide == "search":
            raise MarioError(f"--guide search needs {lacking[0]}. Use --guide none.")
        return "none"
    if overrides.emulation.emulator != "native" and (
        overrides.stages or overrides.guide == "search"
    ):
        flag = "--one-network" if overrides.stages else "--guide search"
        raise MarioError(f"{flag} needs the save states of --emulator native.")
    if start is None:
        return overrides.guide or ("none" if overrides.preset == "classic" else "auto")
    had = "search" if earlier.guide == "teachers" else earlier.guide
    # Search that has joined an `auto` run stays, though the same command is given again.
    return (
        had
        if overrides.guide is None or (overrides.guide, had) == ("auto", "search")
        else overrides.guide
    )


def _mention_shorter_sequences(ppo: PPOSettings) -> None:
    if (length := math.gcd(ppo.rollout_steps, ppo.sequence_steps)) != ppo.sequence_steps:
        say(
            f"Sequences will have {length} steps, not {ppo.sequence_steps}, since they must divide "
            f"a rollout of {ppo.rollout_steps}. Change ppo.sequence_steps or ppo.rollout_steps."
        )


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
        keys = "actions", "past_actions", "view", "resize", "stack", "wrapper"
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


def _require_own_parts(settings: Settings, task: Task) -> None:
    for kind, name in settings.env.own_parts.items():
        if task.family != "mario":
            raise MarioError(
                f"--{kind} is for Mario. For {task.name}, register a Gymnasium environment that "
                "wraps it, and train on that."
            )
        if settings.algo != "ppo":
            raise MarioError(f"--{kind} is for --algo ppo, not {settings.algo}.")
        plugins.find(kind, name)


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
