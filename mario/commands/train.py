"""`mario train`: turn the flags into settings, and hand them to the runner."""

import math
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import arg

from mario.agent.hub import localised
from mario.base import plugins, seeds
from mario.base.console import duration
from mario.base.errors import MarioError
from mario.base.files import require_writable
from mario.base.notebook import embedded
from mario.commands.options import OwnPart, RunOptions, require_video_name
from mario.commands.workers import Parallelism
from mario.config.settings import AlgorithmName, GuideName, Settings
from mario.envs.make import find_task, find_tasks
from mario.envs.smb.targets import STAGES, is_stage, means_all
from mario.search.route import read as read_route
from mario.training.budget import Budget
from mario.training.goals import Until, parse_rate
from mario.training.run_files import RunFiles, metrics_beside
from mario.training.uploader import Uploader

if TYPE_CHECKING:
    from mario.training.guides import Guide, GuideMaker
    from mario.training.resume import Overrides
    from mario.training.runner import Runner
    from mario.training.state import RunState

QUICK_EPISODES = 32  # for the closing `sticky` rate
OWN_PARTS = {"reward": "env", "wrapper": "env", "encoder": "network"}  # each one's table
METHODS = {
    "ppo": "PPO alone",
    "search+ppo": "PPO along a route",
    "imitation": "imitating a route",
    "distillation+ppo": "distillation and PPO",
    "q": "n-step Q-learning",
    "sarsa": "n-step Sarsa",
}


@dataclass(frozen=True)
class TrainOptions(RunOptions):
    guide: GuideName | None = None
    """none is PPO alone, and search learns from a route. auto is PPO alone until that stops gaining
    ground, and then search. By default auto, or the resumed run's."""
    one_network: bool = False
    """Train one network on all stages together, or on those that TARGET lists."""
    teachers: Annotated[Path | None, arg(metavar="DIR")] = None
    """A folder of stages' policies for it to learn from. Any that are lacking are trained first."""
    route: Annotated[Path | None, arg(metavar="FILE")] = None
    """Learn from this route, which `mario play --record` or `mario search` wrote."""
    film: Annotated[Path | None, arg(metavar="FILE")] = None
    """An .mp4 or .gif of the policy at several points of this command, from first to last."""
    algo: AlgorithmName | None = None
    """By default ppo. The others are asynchronous n-step learners."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    workers: int | None = None
    """For PPO, processes that share gradients, each with up to --num-envs emulators: by default
    one, or one for each core with --one-network. For q and sarsa, they share the emulators: by
    default 2."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run the workers on this Ray cluster. By default one for each of its cores."""
    reward: OwnPart = None
    """Your own reward for Mario: a function from a batch's Transition to its rewards."""
    wrapper: OwnPart = None
    """Your own wrapper for Mario: it takes the batch of emulators, and gives a VectorEnv."""
    encoder: OwnPart = None
    """Your own encoder: it takes the observations' space and a size, and gives a torch module."""
    callback: OwnPart = None
    """It is given each row of the metrics and the agent, and ends the run by returning True."""
    dry_run: bool = False
    """Try the environment and one update, print the speed, and write nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_video_name(self.film)
        if self.route is not None and (self.guide in ("auto", "none") or self.one_network):
            raise MarioError("--route is for --guide search, on one stage. Leave the guide out.")
        if self.teachers is not None and not self.one_network:
            raise MarioError("--teachers is for --one-network. Give both, or neither.")

    @property
    def stages(self) -> tuple[str, ...]:
        """Those that one network is to learn, in the game's order."""
        if not self.one_network or means_all(self.target or "all"):
            return STAGES if self.one_network else ()
        return tuple(sorted({task.name for task in find_tasks(str(self.target))}))

    def parallelism(self) -> Parallelism:
        return Parallelism(self.workers, self.cluster, runs_for_hours=self.one_network)

    def overrides(self) -> "Overrides":
        from mario.training.resume import Overrides

        named = "target", "preset", "guide", "algo", "seed", "num_envs", "workers", "recurrent"
        flags = {name: getattr(self, name) for name in (*named, "stages", "tables", "emulation")}
        flags["tables"] = self._tables_with_own_parts()
        if self.route is not None:
            route = read_route(Path(self.route), self.rom)
            if find_task(self.target or route.stage).name != route.stage:
                raise MarioError(
                    f"{self.route} is a route through {route.stage}, not {self.target}."
                )
            flags |= {"route": route, "target": route.stage, "guide": "search"}
        return Overrides(**flags, sticky=parse_rate(self.until) is not None)

    def _tables_with_own_parts(self) -> dict[str, Any]:
        """A part that the user names, by a flag or in a table, may be imported."""
        tables = dict(self.tables)
        for kind, table in OWN_PARTS.items():
            part, written = getattr(self, kind), tables.get(table, {}).get(kind)
            if part is None and written is not None and (kind != "reward" or ":" in written):
                part = written
            if part is not None:
                tables[table] = tables.get(table, {}) | {kind: plugins.register(kind, part)}
        return tables

    def budget(self, default_steps: int, start_step: int = 0) -> Budget:
        seconds = math.inf if self.minutes is None else 60 * self.minutes
        counted_from = start_step if self.resume else start_step - start_step % default_steps
        steps = counted_from + default_steps if self.steps is None else self.steps
        return Budget(steps, seconds, self.save_every)


@dataclass(frozen=True)
class TrainResult:
    solved: bool
    steps: int  # the run's total
    start_step: int
    seconds: float  # of this call, evaluation included
    steps_per_second: float
    checkpoint: Path | None  # the clear if solved, else the latest; a dry run has none
    projected_seconds: float | None = None  # a dry run's estimate for the whole budget
    search_steps: int = 0  # the run's total; the budget and `steps` are the policy's own
    method: str = "ppo"  # what made the checkpoint's weights: one of METHODS
    updates: int = 0  # PPO's, in the whole run
    num_envs: int = 0
    sticky_rate: float | None = None
    advice: str = ""  # not in the JSON

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "advice"}

    def _repr_html_(self) -> str:
        """In a notebook: the words, and the learning curve."""
        curve = self.checkpoint and metrics_beside(self.checkpoint).with_suffix(".png")
        return embedded(self.describe(), curve)

    def describe(self) -> str:
        if self.checkpoint is None:
            return (
                f"The environment and an update work, at about {self.steps_per_second:,.0f} "
                f"steps/s. The budget would take {duration(self.projected_seconds or 0)}, "
                "evaluation aside. Nothing was written."
            )
        method = METHODS.get(self.method, self.method)
        if self.solved and self.steps == self.start_step:
            lines = [
                f"Already solved at step {self.steps:,}, by {method}: {self.checkpoint}. "
                "Train on with --until never or a higher goal, or start again with --fresh."
            ]
        else:
            outcome = "Solved by" if self.solved else "The budget ran out, after training by"
            effort = [f"{self.steps:,} steps"] + [f"{self.updates:,} PPO updates"] * bool(
                self.updates
            )
            effort += [f"{self.search_steps:,} steps of search"] * bool(self.search_steps)
            effort += [duration(self.seconds), f"{self.steps_per_second:,.0f} steps/s"]
            lines = [f"{outcome} {method}: {', '.join(effort)}. Saved in {self.checkpoint}."]
        if self.sticky_rate is not None:
            lines.append(
                f"With sticky buttons and a delayed start, it clears {self.sticky_rate:.0%} of "
                "episodes."
            )
        return "\n".join([*lines, *self.advice.splitlines()])


def train_any(options: TrainOptions) -> TrainResult:
    """`mario train`: one network, a policy for each stage, or else a single run."""
    from mario.commands.one_network import train_one_network
    from mario.commands.train_all import train_all

    if options.one_network:
        return train_one_network(options)
    return train_all(options) if means_all(options.target) else train(options)


def train(
    options: TrainOptions,
    make_guide: Callable[..., "Guide"] | None = None,
) -> TrainResult:
    """`make_guide(run, new_ppo)` stands in for the guide that the settings name."""
    from mario.training import resume
    from mario.training.guides import guide_for
    from mario.training.runner import Runner
    from mario.training.state import RunState

    overrides = options.overrides()
    callback = options.callback and plugins.register("callback", options.callback)
    start = resume.read_to_resume(localised(Path(options.resume))) if options.resume else None
    curriculum = resume.lessons(overrides, start)
    targets = options.stages or [lesson.target or "" for lesson in curriculum]
    files = RunFiles(Path(options.out), [*map(find_task, targets)], options.one_network)
    with nullcontext() if options.dry_run else files.locked(), ExitStack() as stack:
        start = start or (None if options.fresh else resume.own_checkpoint(files))
        settings = resume.resolve_settings(overrides, curriculum, start)
        _refuse_flags_of_ppo(options, settings)
        budget = options.budget(settings.default_steps, start.counters.steps if start else 0)
        if options.dry_run:  # of PPO itself, which is where a long run's time goes
            settings = replace(settings, guide="none")
            return _rehearse(RunState(settings, start, options.emulation, options.device), budget)
        run = RunState(settings, start, options.emulation, options.device)
        if overrides.route:
            run.take_route(overrides.route)
        new_ppo, new_evaluator = options.parallelism().makers(run, stack)
        guided = resume.guided_settings(settings, overrides)
        guide = partial(make_guide or partial(guide_for, guided=guided), new_ppo=new_ppo)
        until = Until(parse_rate(options.until), options.until_score, options.until != "never")
        uploader = _uploader(options, settings)
        with _filming(options.film, run, guide) as guide_maker:
            runner = Runner(
                run, guide_maker, files, budget, until, uploader, callback, new_evaluator
            )
            runner.run()
        result = _result(options, runner, files.target)
        if uploader:
            uploader.finish(runner.result)
    return result


@contextmanager
def _filming(
    path: Path | None, run: "RunState", make_guide: "GuideMaker"
) -> Iterator["GuideMaker"]:
    if path is None:
        yield make_guide
        return
    from mario.training.timelapse import Filmed, Timelapse

    path, timelapse = require_writable(Path(path)), Timelapse(run)
    yield lambda state: Filmed(make_guide(state), timelapse)
    timelapse.write(path)


def _result(options: TrainOptions, runner: "Runner", target: str) -> TrainResult:
    from mario.agent import checkpoint
    from mario.agent.agent import Agent
    from mario.evaluation.episodes import evaluate
    from mario.training.kept_clear import sticky_rate

    run, stored = runner.state, checkpoint.read(runner.result)
    rate, one_stage = sticky_rate(stored.record), is_stage(target) and not options.one_network
    if rate is None and runner.solved and one_stage and options.emulator == "native":
        seed = seeds.derive(
            seeds.Use.CHECKS_IN_TRAINING, run.settings.seed, run.counters.evaluations
        )
        agent = Agent.restore(stored, options.emulation, options.device)
        rate = evaluate(agent, "sticky", QUICK_EPISODES, seed).clear_rate
    seconds, steps = run.seconds, run.counters.steps
    return TrainResult(
        runner.solved,
        steps,
        run.start_step,
        seconds,
        (steps - run.start_step) / seconds,
        runner.result,
        search_steps=run.guidance.search_steps,
        method=stored.counters.method,
        updates=run.counters.ppo_updates,
        num_envs=run.settings.num_envs,
        sticky_rate=rate,
        advice=_advice(options, runner, target, fragile=rate is not None and rate < 0.9),
    )


def _advice(options: TrainOptions, runner: "Runner", target: str, fragile: bool) -> str:
    """The commands that a user most likely wants next."""
    rom = [f"--rom={options.rom}"] * bool(options.rom) + _allowing(runner.state.settings)
    if not runner.solved:
        return (
            "To carry on, run it again, with more --steps if you gave those and without --fresh "
            "or --resume."
        )
    lines = ["To watch it: " + shlex.join(["mario", "eval", str(runner.result), *rom])]
    if fragile:
        out = [f"--out={options.out}"] if Path(options.out) != TrainOptions.out else []
        command = shlex.join(["mario", "train", target, "--until", "0.9", *out, *rom])
        lines.append(f"For a player that copes with noise: {command}")
    return "\n".join(lines)


def _allowing(settings: Settings) -> list[str]:
    """The flag with which another command can load this run's own parts."""
    names = [*settings.env.own_parts.values(), *filter(None, [settings.network.encoder])]
    modules = sorted({name.partition(":")[0] for name in names})
    return [f"--allow-import={','.join(modules)}"] * bool(modules)


def _refuse_flags_of_ppo(options: TrainOptions, settings: Settings) -> None:
    if settings.algo != "ppo" and options.cluster is not None:
        raise MarioError(f"--cluster is for --algo ppo, not {settings.algo}.")
    if settings.algo != "ppo" and options.device not in ("auto", "cpu"):
        raise MarioError(
            f"--algo {settings.algo} shares its network on the CPU: leave out --device."
        )


def _uploader(options: TrainOptions, settings: Settings) -> Uploader | None:
    flags = (
        [f"--rom={options.rom}"] * bool(options.rom)
        + ["--private"] * options.private
        + _allowing(settings)
    )
    return Uploader(options.push, options.push_every, flags) if options.push else None


def _rehearse(run: "RunState", budget: Budget) -> TrainResult:
    """A dry run. It times one iteration, after a short one that pays for warming up."""
    from mario.training.guides import guide_for

    start = run.start_step
    with closing(guide_for(run)) as guide:
        for most_steps in (run.settings.num_envs * 16, 10**9):
            began, algorithm = time.monotonic(), guide.algorithm()
            update = algorithm.update(algorithm.collect(most_steps), start)
            assert update is not None
            run.count(update)
            speed = update.steps / (time.monotonic() - began)
    projected = min(max(budget.steps - start, 0) / speed, budget.seconds)
    return TrainResult(
        False, start, start, run.seconds, speed, None, projected, num_envs=run.settings.num_envs
    )
