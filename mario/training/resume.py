"""What a run starts from, and what it may not change of that."""

from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.agent import spaces_of
from mario.agent.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.base import plugins
from mario.base.errors import MarioError
from mario.config.settings import Lesson, S, Settings
from mario.envs.make import each_target, find_task
from mario.envs.task import Emulation, Task
from mario.training.request import Request
from mario.training.run_files import RunFiles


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


def refuse_another_seed(seed: int | None, start: Checkpoint | None, files: RunFiles) -> None:
    """A run has one seed. `--resume` begins a new run, unless it names this run's own file."""
    if start is None or start.source is None or seed in (None, start.settings.seed):
        return
    if start.source.resolve() in (files.latest.resolve(), files.clear.resolve()):
        raise MarioError(
            f"{start.source} is a run with seed {start.settings.seed}, not {seed}. For a run with "
            "the new seed, choose another folder with --out, or start again here with --fresh."
        )


def aimed(settings: S, request: Request, start: Checkpoint | None) -> S:
    """The settings with the request's targets, at the lesson that the run is to begin with."""
    curriculum = request.curriculum
    if start is not None and "curriculum" not in request.tables:
        earlier = start.settings.curriculum
        curriculum = earlier if _targets(earlier) == _targets(curriculum) else curriculum
    settings = replace(settings, curriculum=curriculum, stages=request.stages)
    return settings.for_lesson(_lesson_to_begin(settings, start))


def check(settings: Settings, request: Request, start: Checkpoint | None) -> None:
    """Refuse what no recipe could follow."""
    task = request.task
    if start is not None:
        if find_task(start.settings.target).family != task.family:
            raise MarioError(
                f"{start.source} plays {start.settings.target}, and can't learn {task.name}."
            )
        _refuse_other_network(settings, start)
    if request.until.rate is not None and task.goal != "clear":
        raise MarioError(f"{task.name} has no flag to give a clear rate. Use --until-score.")
    _require_own_parts(settings, task)
    _refuse_unlike_lessons(settings, request.emulation)
    _refuse_bad_held_out(settings, request.emulation)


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

    for key, old in fixed(start.settings).items():
        if old != (new := fixed(settings)[key]):
            raise MarioError(
                f"{start.source} was trained with {key} {old}, and can't carry on with {new}. "
                "Leave that as it was, or start anew with --fresh or --out."
            )


def _require_own_parts(settings: Settings, task: Task) -> None:
    for kind, name in settings.env.own_parts.items():
        if task.family != "mario":
            raise MarioError(
                f"--{kind} is for Mario. For {task.name}, register a Gymnasium environment that "
                "wraps it, and train on that."
            )
        plugins.find(kind, name)
    if settings.auxiliary.loss is not None:
        plugins.find("loss", settings.auxiliary.loss)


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


def _refuse_bad_held_out(settings: Settings, emulation: Emulation) -> None:
    if not settings.held_out:
        return
    targets = [*settings.stages, *map(str, _targets(settings.curriculum))]
    trained = {name for target in targets for name in each_target(target)}
    held_out = (name for target in settings.held_out for name in each_target(target))
    if both := [name for name in held_out if name in trained]:
        raise MarioError(f"{both[0]} is trained on, so it can't be held out.")
    family = find_task(settings.target).family
    for target in settings.held_out:
        alike = find_task(target).family == family
        if alike and family != "mario":  # whose targets all look the same
            other = replace(settings, target=target)
            alike = spaces_of(other, emulation) == spaces_of(settings, emulation)
        if not alike:
            raise MarioError(
                f"{target} has other observations or actions than {settings.target}, so it can't "
                "be held out."
            )
