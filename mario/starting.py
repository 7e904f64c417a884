"""Deciding what a run starts from, and with which settings."""

from dataclasses import replace
from pathlib import Path

from mario import checkpoint, config
from mario.checkpoint import Checkpoint, UnreadableCheckpoint
from mario.envs.make import find_task, find_tasks
from mario.envs.targets import STAGES
from mario.errors import MarioError
from mario.goal import parse_rate
from mario.options import TrainOptions
from mario.presets import Guide, Lesson, Settings, preset_for
from mario.run import RunFiles

SEQUENCE_STEPS = 16  # for a recurrent core
WORKERS = 2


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


def lessons(options: TrainOptions, start: Checkpoint | None) -> tuple[Lesson, ...]:
    """The curriculum, with every target named. A plain run is a curriculum of one lesson."""
    written: tuple[Lesson, ...] = options.tables.get("curriculum", ())
    if options.target is None and not written and start is not None:
        return start.settings.curriculum
    tasks = find_tasks(options.target or "1-1")
    if not written or len(tasks) > 1:
        return tuple(Lesson(task.name) for task in tasks)
    return tuple(
        replace(each, target=find_task(each.target or tasks[0].name).name) for each in written
    )


def settle(
    options: TrainOptions, curriculum: tuple[Lesson, ...], start: Checkpoint | None
) -> Settings:
    """The preset's settings or the checkpoint's, then the config file's, then the flags."""
    task = find_task(curriculum[0].target or "")
    guide = _guide(options, curriculum, start)
    if start is None:
        arguments = options.tables.get("env", {}).get("arguments", {}) | curriculum[0].arguments
        settings = preset_for(options.preset or "fast", task, arguments, guide)
    else:
        settings = start.settings
        if find_task(settings.target).protocols != task.protocols:
            raise MarioError(
                f"{start.source} plays {settings.target}, and can't learn {task.name}."
            )
        if (
            _targets(settings.curriculum) == _targets(curriculum)
            and "curriculum" not in options.tables
        ):
            curriculum = settings.curriculum
    settings = config.apply(options.tables, settings)
    if options.recurrent:
        settings = replace(settings, network=replace(settings.network, recurrent=True))
    if settings.network.recurrent and settings.ppo.sequence_steps == 1:
        settings = replace(settings, ppo=replace(settings.ppo, sequence_steps=SEQUENCE_STEPS))
    if parse_rate(options.until) is not None:  # practise under the noise that is judged
        if not task.has_flag:
            raise MarioError(f"{task.name} has no flag to give a clear rate. Use --until-score.")
        settings = replace(settings, env=replace(settings.env, protocol="sticky"))

    algo = options.algo or settings.algo
    settings = replace(
        settings,
        preset=options.preset or settings.preset,
        curriculum=curriculum,
        algo=algo,
        guide=guide,
        seed=settings.seed if options.seed is None else options.seed,
        num_envs=options.num_envs or settings.num_envs,
    )
    if algo != "ppo":  # PPO's workers change nothing that a checkpoint needs
        workers = options.workers or (settings.workers if start else WORKERS)
        settings = replace(settings, workers=workers)
    if start is not None:
        _refuse_other_network(settings, start)
    _refuse_mismatches(settings, options)
    return settings.for_lesson(_lesson_to_begin(settings, start))


def _guide(
    options: TrainOptions, curriculum: tuple[Lesson, ...], start: Checkpoint | None
) -> Guide:
    """Search wherever it can serve, except in a classic run or one that began without it."""
    earlier = start.settings if start else Settings()
    recurrent = options.tables.get("network", {}).get("recurrent", earlier.network.recurrent)
    needs = {
        "one stage of Mario": len(curriculum) == 1 and curriculum[0].target in STAGES,
        "--algo ppo": (options.algo or earlier.algo) == "ppo",
        "a policy without --recurrent": not (options.recurrent or recurrent),
        "the save states of --emulator native": options.emulator == "native",
    }
    lacking = [need for need, met in needs.items() if not met]
    if options.guide == "search" and lacking:
        raise MarioError(f"--guide search needs {lacking[0]}. Use --guide none.")
    if lacking or options.guide:
        return options.guide or "none"
    return earlier.guide if start else "none" if options.preset == "classic" else "search"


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


def _refuse_mismatches(settings: Settings, options: TrainOptions) -> None:
    if settings.algo == "ppo":
        return
    if options.cluster is not None:
        raise MarioError(f"--cluster is for --algo ppo, not {settings.algo}.")
    if settings.network.recurrent:
        raise MarioError(f"--recurrent is for --algo ppo, not {settings.algo}.")
    if options.device not in ("auto", "cpu"):
        raise MarioError(
            f"--algo {settings.algo} shares its network on the CPU: leave out --device."
        )
    if not settings.nstep.final_epsilons:
        raise MarioError("nstep.final_epsilons needs at least one value.")
