"""`mario train`: choose the recipe, and hand it to the runner."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from gymnasium import spaces

from mario.agent import checkpoint
from mario.agent.agent import Agent, spaces_of
from mario.agent.hub import localised
from mario.agent.progress import Command
from mario.base import plugins, seeds
from mario.base.files import require_writable
from mario.base.shell import command_line
from mario.commands.permissions import import_flags
from mario.commands.train_all import train_all
from mario.commands.train_options import TrainOptions
from mario.commands.train_result import TrainResult
from mario.commands.workers import cluster_learners, local_learners
from mario.config.settings import Settings
from mario.envs.make import find_task
from mario.envs.smb.targets import means_all
from mario.evaluation.episodes import evaluate
from mario.models.device import choose_device
from mario.recipes.choice import Chooser, choose
from mario.training import memory, resume
from mario.training.budget import Budget
from mario.training.kept import sticky_rate
from mario.training.recipe import NotReady, Recipe
from mario.training.run import Run
from mario.training.run_files import RunFiles
from mario.training.runner import Runner
from mario.training.timelapse import Timelapse
from mario.training.uploader import Uploader

QUICK_EPISODES = 32  # for the closing `sticky` rate
ROBUST_RATE = 0.9


def train_in_turn(commands: Sequence[TrainOptions]) -> TrainResult:
    """Each is a single run, or a policy for each stage. The result is the last one's."""
    for options in commands:
        each_stage = means_all(options.target) and not options.one_network
        result = train_all(options, train) if each_stage else train(options)
    return result


def train(options: TrainOptions, choose: Chooser = choose) -> TrainResult:
    began = time.monotonic()
    callback = options.callback and plugins.register("callback", options.callback)
    resumed = resume.read_to_resume(localised(options.resume)) if options.resume else None
    if resumed is not None:
        options = options.keeping_the_goal(resumed.settings, resumed.history)
    request = options.request(resumed.settings if resumed else None)
    targets = request.stages or [str(lesson.target) for lesson in request.curriculum]
    files = RunFiles(options.out, [*map(find_task, targets)], options.one_network)
    with nullcontext() if options.dry_run else files.locked(), ExitStack() as stack:
        start = resumed or (None if options.fresh else resume.own_checkpoint(files))
        resume.refuse_another_seed(options.seed, start, files)
        recipe = choose(request, start)
        settings = recipe.settings()
        device = choose_device(recipe.device(settings)).type
        workers = options.workers or recipe.default_workers(device)
        _require_memory(recipe, settings, device, 1 if options.cluster else workers)
        first = start.counters.steps if start else 0
        budget = options.budget(settings.default_steps, first, recipe.end(settings))
        new_run = partial(Run, settings, recipe.state_type, start, options.emulation, device)
        if options.dry_run:
            return _rehearse(recipe, new_run(), budget)
        try:
            recipe.prepare(settings, options.out, partial(_train_each, options))
        except NotReady as reason:
            spent = time.monotonic() - began
            return TrainResult(False, 0, 0, spent, 0, options.out, advice=str(reason))
        run, before = new_run(), time.monotonic() - began
        budget = replace(budget, seconds=max(budget.seconds - before, 0))
        if options.cluster is None:
            run.learners = local_learners(run, workers, stack)
        else:
            run.learners = cluster_learners(run, options.cluster, options.workers, stack)
        film = options.film and require_writable(options.film)
        timelapse, uploader = Timelapse(run), _uploader(options, settings)
        watcher = timelapse.note if film else None
        command = _command(options, recipe, run)
        runner = Runner(
            run, recipe, command, files, budget, uploader, callback, watcher, options.wandb
        )
        runner.train()
        if film:
            timelapse.write(film)
        result = _result(options, runner, files)
        if uploader and not uploader.finish(runner.result):
            result = replace(result, upload_failed=True)
    return replace(result, seconds=time.monotonic() - began)


def _require_memory(
    recipe: Recipe[Any, Any], settings: Settings, device: str, workers: int
) -> None:
    """On a GPU, the rollout and the network are in its memory, which torch watches."""
    observations, _ = spaces_of(settings, recipe.request.emulation)
    assert isinstance(observations, spaces.Dict)
    on_cpu = recipe.memory(settings, observations, workers)
    memory.require(on_cpu if device == "cpu" else workers * memory.PROCESS, workers)


def _train_each(options: TrainOptions, targets: Sequence[str], flags: dict[str, Any]) -> bool:
    shared = {name: getattr(options, name) for name in ("minutes", "rom", "workers", "cluster")}
    theirs = TrainOptions("all", **shared, **flags)
    standings = train_all(theirs, train, targets).stages
    return all(each.solved or each.steps >= (theirs.steps or 0) for each in standings)


def _command(options: TrainOptions, recipe: Recipe[Any, Any], run: Run[Any, Any]) -> Command:
    return Command(
        recipe.command,
        options.recorded(recipe.request),
        version("mario-rl"),
        run.settings.seed,
        run.learners.size,
        run.agent.policy.device.type,
        run.start_step,
        stop_step=run.start_step,
    )


def _result(options: TrainOptions, runner: Runner, files: RunFiles) -> TrainResult:
    run, stored = runner.run, checkpoint.read(runner.result)
    rate, yardstick = sticky_rate(runner.record), runner.goal.yardstick
    can_measure = yardstick and yardstick.measure == "sticky_rate" and options.emulator == "native"
    if rate is None and runner.solved and can_measure:
        use = seeds.Use.CHECKS_IN_TRAINING
        seed = seeds.derive(use, run.settings.seed, run.counters.evaluations)
        agent = Agent.restore(stored, options.emulation, run.agent.policy.device.type)
        rate = evaluate(agent, "sticky", QUICK_EPISODES, seed).clear_rate
    counters = run.counters
    return TrainResult(
        runner.solved,
        counters.steps,
        run.start_step,
        run.seconds,
        (counters.steps - run.start_step) / run.seconds,
        runner.result,
        search_steps=counters.search_steps,
        method=stored.counters.method,
        updates=counters.ppo_updates,
        num_envs=run.settings.num_envs,
        sticky_rate=rate,
        teacher_steps=counters.teacher_steps,
        teacher_seconds=counters.teacher_seconds,
        advice=_advice(options, runner, files, fragile=rate is not None and rate < ROBUST_RATE),
    )


def _advice(options: TrainOptions, runner: Runner, files: RunFiles, fragile: bool) -> str:
    """The kept policy, if the result is another, and the commands that are likely wanted next."""
    kept = runner.kept.exists and runner.result != files.clear
    lines = [f"The run's best policy so far is kept in {files.clear}."] if kept else []
    if not runner.solved:
        again = "run it again, with more --steps if you gave those and without --fresh or --resume"
        return "\n".join([*lines, f"To carry on, {again}."])
    loading = _flags_to_load(options, runner.run.settings)
    lines += ["To watch it: " + command_line(["mario", "eval", str(runner.result), *loading])]
    if fragile:
        out = [f"--out={options.out}"] if options.out != TrainOptions.out else []
        command = ["mario", "train", files.target, "--until", str(ROBUST_RATE), *out, *loading]
        lines.append(f"For a player that copes with noise: {command_line(command)}")
    return "\n".join(lines)


def _flags_to_load(options: TrainOptions, settings: Settings) -> list[str]:
    """The flags with which another command can load this run's ROM and own parts."""
    flags = [f"--rom={options.rom}"] if options.rom else []
    return [*flags, *import_flags(settings)]


def _uploader(options: TrainOptions, settings: Settings) -> Uploader | None:
    if options.push is None:
        return None
    private = ["--private"] if options.private else []
    return Uploader(
        options.push, options.push_every, [*_flags_to_load(options, settings), *private]
    )


def _rehearse(recipe: Recipe[Any, Any], run: Run[Any, Any], budget: Budget) -> TrainResult:
    """A dry run. It times one iteration, after a short one that pays for warming up."""
    start, phases = run.start_step, recipe.rehearsal(run)
    with closing(phases.algorithm):
        for most_steps in (run.settings.num_envs * 16, 10**9):
            began, phase = time.monotonic(), phases.next()
            update = phase.update(phase.collect(most_steps), start)
            assert update is not None
            run.count(update, run.counters.method)
            speed = update.steps / (time.monotonic() - began)
    projected = min(max(budget.steps - start, 0) / speed, budget.seconds)
    return TrainResult(
        False, start, start, run.seconds, speed, None, projected, num_envs=run.settings.num_envs
    )
