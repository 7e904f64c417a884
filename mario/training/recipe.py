"""A recipe: one way to train. It answers every question on which the ways differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.base.errors import MarioError
from mario.config import tables
from mario.config.settings import S
from mario.models.device import choose_device
from mario.training import memory, resume
from mario.training.goals import ClearGoal, Goal, ScoreGoal, ScoreOnAStage, StagesGoal
from mario.training.phases import Phases
from mario.training.request import Request
from mario.training.run import Run, T

USUAL_SPAN = 1_000_000  # steps

# Trains a policy for each of the targets, with these flags of `mario train`, in what is left of
# the command's time. It says whether all have met their goal or spent their steps.
TrainEach = Callable[[Sequence[str], dict[str, Any]], bool]


@dataclass
class Stateless:
    """The state of a recipe that stores none."""


class NotReady(Exception):
    """The command's time ran out before the run could begin. The message says what to do."""


class Recipe(Generic[S, T]):
    """A subclass gives `name`, `settings_type`, `preset` and `phases`. The rest have defaults."""

    name: str
    settings_type: type[S]  # a frozen dataclass that extends Settings with the recipe's own tables
    state_type: type[Any] = Stateless  # a dataclass of numbers, words and lists, all with defaults
    command = "train"  # that runs it
    takes_own_loss = False  # whether its algorithm uses `run.own_loss`
    trains_an_eye = False  # or else only a checkpoint can bring one

    def __init__(self, request: Request, start: Checkpoint | None) -> None:
        self.request, self.start = request, start

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        """Whether a command that names no recipe means this one. Only listed recipes are asked."""
        return False

    # Before the run: its settings, and what it needs of the machine.

    def settings(self) -> S:
        """The preset's settings or the checkpoint's, with the command's laid over them."""
        settings = self.preset() if self.start is None else self.resumed(self.start)
        settings = resume.aimed(replace(settings, recipe=self.name), self.request, self.start)
        settings = self.as_requested(settings)
        if settings.auxiliary.loss is not None and not self.takes_own_loss:
            raise MarioError("--loss is for mario train, with --algo ppo or dqn.")
        if settings.network.eye and self.start is None and not self.trains_an_eye:
            raise MarioError("This recipe can't train a new network.eye. Leave it off.")
        if settings.network.eye and settings.auxiliary.loss is not None:
            raise MarioError("--loss needs the pixels, which a run with network.eye does not keep.")
        self.check(settings)
        resume.check(settings, self.request, self.start)
        return settings

    def preset(self) -> S:
        """The settings of a new run."""
        raise NotImplementedError

    def resumed(self, start: Checkpoint) -> S:
        """The settings with which to carry on from a checkpoint, which may be another recipe's."""
        return start.settings_as(self.settings_type)

    def as_requested(self, settings: S) -> S:
        """The settings, with the tables of --config and --set over them, and then the flags."""
        request = self.request
        settings = tables.apply(request.tables, settings, request.source)
        flags = ("preset", "algo", "seed", "num_envs", "held_out")
        given: dict[str, Any] = {name: getattr(request, name) for name in flags}
        given = {name: value for name, value in given.items() if value is not None}
        return self.adjusted(replace(settings, **given))

    def adjusted(self, settings: S) -> S:
        """The settings, with any changes that follow from what the user chose."""
        return settings

    def check(self, settings: S) -> None:
        """Raise a MarioError for settings or flags that this recipe can't follow."""

    def device(self, settings: S) -> str:
        """The device to ask for. A small network is fastest on the CPU, so `auto` means that.

        A recipe that gains from a GPU returns `self.request.device`, whose `auto` looks for one.
        """
        return "cpu" if self.request.device == "auto" else self.request.device

    @cached_property
    def may_take_cuda(self) -> bool:
        """It is asked for, or `auto` finds it. A cluster's workers are CPUs, and set the pace."""
        asked = self.request.device
        if asked == "auto" and self.request.cluster is not None:
            return False
        return choose_device(asked).type == "cuda"

    def default_workers(self, device: str) -> int:
        """A recipe that runs for hours takes every core, and the rest take one."""
        return 1

    def memory(self, settings: S, observations: spaces.Dict, workers: int) -> int:
        """About how many bytes the run needs, if its network is on the CPU."""
        return workers * (memory.PROCESS + memory.of_network(settings.network, observations))

    def end(self, settings: S) -> int:
        """The step at which the recipe's schedule ends, or 0 if it goes on for any budget."""
        return 0

    def work(self, settings: S, steps: int) -> float:
        """What a run's first so many steps cost, in any unit. The time left is reckoned by it."""
        return steps

    def span(self, settings: S) -> Callable[[int], range]:
        """For a step, the stretch of steps around it that `train all` should not cut short."""
        return lambda step: range(step - step % USUAL_SPAN, step - step % USUAL_SPAN + USUAL_SPAN)

    def prepare(self, settings: S, out: Path, train_each: TrainEach) -> None:
        """Do any work that must come before the run, or raise NotReady."""

    def algorithm_state(self, start: Checkpoint, settings: S) -> dict[str, Any] | None:
        """The state for the algorithm to carry on from, if the checkpoint's fits it."""
        return start.optimizer

    # During the run.

    def phases(self, run: Run[S, T]) -> Phases:
        """The algorithm and its environments. It is asked again for each lesson."""
        raise NotImplementedError

    def rehearsal(self, run: Run[S, T]) -> Phases:
        """The phase in which a long run's time goes, for `--dry-run` to time."""
        return self.phases(run)

    def goal(self, run: Run[S, T]) -> Goal:
        """The goal as it stands now. By default it is the one that the task and the flags give."""
        task, until, settings = run.agent.task, self.request.until, run.settings
        wishes = run.lesson.until_score, until.score, task.threshold
        wanted = next((wish for wish in wishes if wish is not None), None)
        practised = settings.env.protocol
        protocol = practised if practised in task.protocols else task.protocols[0]
        score = ScoreGoal(wanted, protocol, settings.evaluation)
        if task.goal == "score":
            return score
        if wanted is None and not task.deterministic:  # a set of levels, of which one says little
            return StagesGoal(until.rate, True, protocol, settings.evaluation)
        if wanted is None:
            return ClearGoal(until.rate, settings.evaluation, run.scoreboard.hopeful)
        return (
            ScoreOnAStage(score, ClearGoal(None, settings.evaluation))
            if task.deterministic
            else score
        )

    def method(self, run: Run[S, T], algorithm: str) -> str:
        """The name for what made the weights, after an update by that algorithm."""
        return algorithm


def practising_as_judged(settings: S, request: Request) -> S:
    """Where the goal is a rate under `sticky`, training has that noise too, or more."""
    if request.until.rate is None or settings.env.protocol == "hard":
        return settings
    return replace(settings, env=replace(settings.env, protocol="sticky"))
