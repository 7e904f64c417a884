"""The flags of `mario train`, and the request and the record that they make."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Self

from tyro.conf import arg

from mario.agent.progress import Command
from mario.base import plugins
from mario.base.console import say
from mario.base.errors import MarioError
from mario.commands.options import OwnPart, RunOptions, require_video_name
from mario.config import file, tables
from mario.config.settings import AlgorithmName, GuideName, Lesson, Settings
from mario.envs.make import find_task, find_tasks
from mario.envs.smb.targets import STAGES, means_all
from mario.search.route import read as read_route
from mario.training.budget import Budget
from mario.training.history import FLAGS
from mario.training.request import Request
from mario.training.until import Until, parse_rate

# Each one's table.
OWN_PARTS = {"reward": "env", "wrapper": "env", "encoder": "network", "loss": "auxiliary"}


@dataclass(frozen=True)
class TrainOptions(RunOptions):
    guide: GuideName | None = None
    """none is PPO alone, and search learns from a route. auto is PPO alone until that stops gaining
    ground, and then search. By default auto, or the resumed run's."""
    one_network: bool = False
    """Train one network on all stages together, or on those that TARGET lists."""
    held_out: Annotated[str | None, arg(metavar="TARGETS")] = None
    """Also play these at each check, without training on them, for a curve of how well the policy
    carries over."""
    teachers: Annotated[Path | None, arg(metavar="DIR")] = None
    """Have one network learn from the stages' policies in this folder, and not along routes. Any
    that are lacking are trained first."""
    route: Annotated[Path | None, arg(metavar="FILE")] = None
    """Learn from this route, which `mario play --record` or `mario search` wrote."""
    film: Annotated[Path | None, arg(metavar="FILE")] = None
    """An .mp4 or .gif of the policy at several points of this command, from first to last."""
    algo: AlgorithmName | None = None
    """By default ppo. dqn learns from a replay, and q and sarsa are asynchronous n-step
    learners."""
    recurrent: bool = False
    """Give the policy an LSTM core."""
    workers: int | None = None
    """Processes that learn together, each with up to --num-envs emulators. By default one, but a
    recipe that runs for hours takes every core."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run the workers on this Ray cluster. By default one for each of its cores."""
    reward: OwnPart = None
    """Your own reward for Mario: a function from a batch's Transition to its rewards."""
    wrapper: OwnPart = None
    """Your own wrapper for Mario: it takes the batch of emulators, and gives a VectorEnv."""
    encoder: OwnPart = None
    """Your own encoder: it takes the observations' space and a size, and gives a torch module."""
    loss: OwnPart = None
    """Your own loss term: a function of a minibatch, or a torch module with its own parameters and
    perhaps an intrinsic reward."""
    recipe: OwnPart = None
    """Your own way to train: a subclass of Recipe."""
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
        if self.teachers is not None and not self.teachers.is_dir():
            raise MarioError(
                f"--teachers takes a folder of checkpoints, and {self.teachers} is none."
            )
        for flag in ("preset", "until_score") if self.one_network else ():
            if getattr(self, flag) is not None:
                name = flag.replace("_", "-")
                raise MarioError(f"--one-network has its own recipe: leave out --{name}.")
        if self.one_network and "curriculum" in self.settings:
            raise MarioError("--one-network learns its stages together, and a curriculum in turn.")

    def keeping_the_goal(self, resumed: Settings, history: list[Command]) -> Self:
        """With `--resume`, a run of the same target keeps its goal unless another is given."""
        same = self._stages() == resumed.stages and self._targets(resumed) == _names(
            resumed.curriculum
        )
        if self.until is not None or self.until_score is not None or not (same and history):
            return self
        flags = history[-1].flags
        goal = {name: flags[name] for name in ("until", "until_score") if name in flags}
        for name, value in goal.items():
            say(f"The run keeps its goal, --{name.replace('_', '-')} {value}.")
        return replace(self, **goal)

    def request(self, resumed: Settings | None = None) -> Request:
        """`resumed` are the settings of the file that `--resume` names."""
        held_out = self.held_out and tuple(task.name for task in find_tasks(self.held_out))
        return Request(
            self._curriculum(resumed),
            self._stages(),
            held_out or None,
            Until(parse_rate(self.until), self.until_score, stops=self.until != "never"),
            self._recipe_name(),
            self.preset,
            "search" if self.route else self.guide,
            self.algo,
            self.seed,
            self.num_envs,
            self._tables(),
            self.source,
            self.route,
            self.teachers,
            self.device,
            self.cluster,
            self.emulation,
        )

    def budget(self, default_steps: int, start_step: int = 0, end: int = 0) -> Budget:
        """`end` is where the recipe's schedule ends, which a run that is short of it goes to."""
        seconds = math.inf if self.minutes is None else 60 * self.minutes
        counted_from = start_step if self.resume else start_step - start_step % default_steps
        usual = end if start_step < end else counted_from + default_steps
        return Budget(usual if self.steps is None else self.steps, seconds, self.save_every)

    def recorded(self, request: Request) -> file.Document:
        """What a settings file would hold to give this command again."""
        defaults = {each.name: each.default for each in fields(self)}
        given = {name: getattr(self, name) for name in FLAGS} | {"recipe": request.recipe}
        flags = {name: value for name, value in given.items() if value != defaults[name]}
        for name, value in flags.items():
            if isinstance(value, Path) or name in ("target", "until"):
                flags[name] = str(value)
        if self.target is None and self.resume is None and "curriculum" not in request.tables:
            flags["target"] = "all" if self.one_network else request.task.name
        return file.nested(flags) | request.tables

    def _stages(self) -> tuple[str, ...]:
        """Those that one network is to learn, in one order however they were listed."""
        if not self.one_network:
            return ()
        if means_all(self.target or "all"):
            return STAGES
        return tuple(sorted({task.name for task in find_tasks(str(self.target))}))

    def _targets(self, resumed: Settings) -> list[str | None]:
        return _names(self._curriculum(resumed))

    def _curriculum(self, resumed: Settings | None) -> tuple[Lesson, ...]:
        """The lessons, with every target named. A plain run is a curriculum of one lesson."""
        if stages := self._stages():
            return (Lesson(stages[0]),)
        with tables.blaming(self.source):
            written = tables.lessons(self.settings.get("curriculum", []))
        target = self._target_of_route() if self.route else self.target
        if target is None and not written and resumed is not None:
            return resumed.curriculum
        tasks = find_tasks(target or "1-1")
        if not written or len(tasks) > 1:
            return tuple(Lesson(task.name) for task in tasks)
        return tuple(
            replace(each, target=find_task(each.target or tasks[0].name).name) for each in written
        )

    def _target_of_route(self) -> str:
        assert self.route is not None
        stage = read_route(self.route, self.rom).stage
        if find_task(self.target or stage).name != stage:
            raise MarioError(f"{self.route} is a route through {stage}, not {self.target}.")
        return stage

    def _recipe_name(self) -> str | None:
        listed = self.recipe is None or (isinstance(self.recipe, str) and ":" not in self.recipe)
        return self.recipe if listed else plugins.register("recipe", self.recipe)

    def _tables(self) -> file.Document:
        """With the flags that set a table's key. A part that the user names may be imported."""
        found = dict(self.settings)
        if self.recurrent:
            found = file.merged(found, {"network": {"recurrent": True}})
        for kind, name in OWN_PARTS.items():
            table, part = found.get(name), getattr(self, kind)
            written = table.get(kind) if isinstance(table, dict) else None
            if part is None and (callable(written) or ":" in str(written)):
                part = written
            elif part is None and kind != "reward" and written not in (None, "none"):
                part = written  # which is badly named, and so refused
            if part == "none" and kind != "reward":  # as in --vary loss=none,mine:Loss
                found = file.merged(found, {name: {kind: part}})
            elif part is not None:
                found = file.merged(found, {name: {kind: plugins.register(kind, part)}})
        return found


def _names(curriculum: tuple[Lesson, ...]) -> list[str | None]:
    return [lesson.target for lesson in curriculum]
