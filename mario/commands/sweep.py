"""`mario sweep`: many runs of `mario train`, one on each core."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from mario.base.console import duration
from mario.base.cores import usable_cores
from mario.base.extras import require_extra
from mario.base.resampling import interquartile_mean
from mario.base.shell import command_line
from mario.commands.sweep_options import SweepOptions
from mario.commands.sweep_runs import MACHINE, Combination, describe, metrics_in
from mario.config import file
from mario.distributed.ray_runtime import connected
from mario.experiments.comparison import USUAL_METRIC
from mario.experiments.scores import Result, find_metric
from mario.experiments.sweep import Grid, Job, Plan, Work, Workers, run
from mario.experiments.variations import Values, assignments
from mario.experiments.workers import LocalWorkers
from mario.training import memory
from mario.training.groups import grouped
from mario.training.run_files import locked


@dataclass(frozen=True)
class SweepResult:
    lines: list[str]
    data: dict[str, Any]
    failed: bool = False

    def as_json(self) -> dict[str, Any]:
        return self.data

    def describe(self) -> str:
        return "\n".join(self.lines)


def sweep(options: SweepOptions) -> SweepResult:
    @cache
    def combination(*pairs: tuple[str, str]) -> Combination:
        return Combination(options, dict(pairs))

    kind = _grid if options.trials is None else _search
    return kind(options, lambda values: combination(*values.items()))


def _grid(options: SweepOptions, combination: Callable[[Values], Combination]) -> SweepResult:
    began, grid = (
        time.monotonic(),
        Grid(options.out, options.variations, options.all_seeds, describe),
    )
    combinations = {combination(job.values) for job in grid.jobs}
    if options.dry_run:
        return _rehearsal(options, [str(job.folder) for job in grid.jobs])
    with _claiming(options, [job.folder for job in grid.jobs]):
        works = {job.folder: combination(job.values).work_for(job) for job in grid.jobs}
        _run(options, grid, combinations, len(works), lambda job: works[job.folder])
    runs = [
        {"folder": job.folder, "values": job.values, "seed": job.seed}
        | {"trained": works[job.folder] is not None, "failure": grid.failures[job.folder]}
        for job in grid.jobs
    ]
    failed = [f"  {folder}: {failure}" for folder, failure in grid.failures.items() if failure]
    earlier, seconds = sum(work is None for work in works.values()), time.monotonic() - began
    lines = [
        f"{len(runs) - len(failed)} of {len(runs)} runs are finished"
        + (f", {earlier} of them by an earlier command" if earlier else "")
        + f". This took {duration(seconds)}."
    ]
    lines += ["These failed, and the same command tries them again:", *failed] if failed else []
    lines += [_advice(options)] if len(failed) < len(runs) else []
    return SweepResult(lines, {"out": options.out, "seconds": seconds, "runs": runs}, bool(failed))


def _search(options: SweepOptions, combination: Callable[[Values], Combination]) -> SweepResult:
    require_extra("tuning", "--trials")
    from mario.experiments import trials

    assert options.trials is not None
    began, varied, seeds = time.monotonic(), options.variations, options.all_seeds
    firsts = {each.key: each.values[0] for each in varied}
    # Every listed value and each end of a range is checked before anything trains.
    tried = {combination(firsts | {each.key: value}) for each in varied for value in each.values}
    first = combination(firsts)
    settings = dict(file.flattened(asdict(first.settings)))
    space = trials.space_of(varied, [key for key in firsts if isinstance(settings.get(key), int)])
    if options.dry_run:
        return _rehearsal(options, [f"{key}: {each}" for key, each in space.items()])
    search = {key: value for key, value in first.flags.items() if key not in (*MACHINE, *firsts)}
    search |= {"vary": {each.key: [each.is_range, *each.values] for each in varied}}
    search |= {"seeds": seeds, "metric": options.metric, "by": options.by}
    with _claiming(options, [options.out / trials.FILE, *options.out.glob("trial-*")]):
        score = partial(_score, options)
        plan = trials.Trials(options.out, space, options.trials, seeds, first.steps, search, score)
        runs = options.trials * len(seeds)
        _run(options, plan, tried, runs, lambda job: combination(job.values).work_for(job))
    listed = [
        {"folder": plan.folder_of(number), "values": each.values, "state": each.state}
        | {"score": each.scores[-1] if each.scores else None}
        for number, each in enumerate(plan.trials)
    ]
    return _search_result(options, listed, time.monotonic() - began)


def _search_result(options: SweepOptions, trials: list[Any], seconds: float) -> SweepResult:
    states = [each["state"] for each in trials]
    counts = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states)))
    lines = [f"Of {len(trials)} trials: {counts}. This took {duration(seconds)}."]
    complete = (each for each in trials if each["state"] == "complete")
    if best := max(complete, key=lambda each: each["score"], default=None):
        flags = [word for text in assignments(best["values"]) for word in ("--set", text)]
        lines += [
            f"The best is {best['folder']}, with {best['score']:.4g}: {command_line(flags)}",
            "It was chosen on these seeds, so confirm it on others.",
            _advice(options),
        ]
    data = {"out": options.out, "seconds": seconds, "trials": trials, "best": best}
    return SweepResult(lines, data, failed=best is None)


def _score(options: SweepOptions, folders: list[Path], step: int) -> float:
    groups = grouped(filter(None, map(metrics_in, folders)))
    results = [Result.of(member) for group in groups for member in group.members]
    metric = find_metric(options.metric or USUAL_METRIC, results)
    scores = [each.score(metric, options.by or "area", step) for each in results]
    return float(interquartile_mean(scores))


def _run(
    options: SweepOptions,
    plan: Plan,
    combinations: set[Combination],
    runs: int,
    work_for: Callable[[Job], Work | None],
) -> None:
    workers: Workers
    with ExitStack() as stack:
        if options.cluster is None:
            on_cpu = all(each.options.device == "cpu" for each in combinations)
            size = min(options.workers or (usable_cores() if on_cpu else 1), runs)
            each = max(each.memory for each in combinations) if on_cpu else memory.PROCESS
            memory.require(size * each, size)
            workers = LocalWorkers(size)
        else:
            size = stack.enter_context(connected(options.cluster, options.workers))
            from mario.distributed.folder_tasks import RayFolderWorkers

            workers = RayFolderWorkers(size, on_gpus=options.device == "cuda")
        run(plan, stack.enter_context(closing(workers)), work_for)


@contextmanager
def _claiming(options: SweepOptions, paths: list[Path]) -> Iterator[None]:
    """Keep other sweeps out of the folder. With --fresh, what is at these paths moves away."""
    with locked(options.out, "sweep", "Another sweep is already running"):
        folders = (options.out / "replaced" / f"sweep-{number}" for number in itertools.count(1))
        kept = next(folder for folder in folders if not folder.exists())
        for path in paths:
            if options.fresh and path.exists():
                (moved := kept / path.relative_to(options.out)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                path.rename(moved)
        yield


def _rehearsal(options: SweepOptions, planned: list[str]) -> SweepResult:
    lines = [*planned, "The settings are valid. Nothing was written."]
    return SweepResult(lines, {"out": options.out, "planned": planned})


def _advice(options: SweepOptions) -> str:
    return "For the plot and the table: " + command_line(["mario", "compare", str(options.out)])
