"""The `mario` command. Results go to stdout and progress to stderr."""

import io
import json
import signal
import sys
from dataclasses import dataclass, fields
from typing import Any

import tyro

from mario.base.errors import MarioError
from mario.base.imports import load_torch
from mario.base.openmp import spin_briefly
from mario.commands import (
    compare,
    dashboard,
    evaluate,
    export,
    info,
    level,
    play,
    push,
    search,
    serve,
    watch,
    work,
)
from mario.commands.options import RunOptions
from mario.commands.sweep_options import SweepOptions
from mario.commands.train_help import train_help
from mario.commands.train_options import TrainOptions
from mario.training import history


@dataclass(frozen=True, kw_only=True)
class Reporting:
    json: bool = False
    """End with the result as one JSON object."""

    def report(self, result: Any, words_too: bool = True) -> None:
        if words_too or not self.json:
            print(result.describe())
        if self.json:
            print(json.dumps(result.as_json(), default=str))


@dataclass(frozen=True)
class Train(Reporting, TrainOptions):
    """Train until a greedy evaluation clears the target. Run it again to carry on."""

    def run(self) -> None:
        commands = self.commands(**_typed_on_command_line(self))
        load_torch("mario.commands.train")
        from mario.commands.train import train_in_turn

        # Plain TrainOptions, since workers must not have to import this module.
        names = [each.name for each in fields(TrainOptions)]
        plain = [TrainOptions(**{name: getattr(each, name) for name in names}) for each in commands]
        commands[0].report(result := train_in_turn(plain), words_too=False)
        if result.upload_failed:
            sys.exit(1)


@dataclass(frozen=True)
class Sweep(Reporting, SweepOptions):
    """Train every combination of seeds and settings, or search them. Run it again to carry on."""

    def run(self) -> None:
        options = self.whole(_typed_on_command_line(self))
        load_torch("mario.commands.sweep")
        from mario.commands.sweep import sweep

        options.report(result := sweep(options), words_too=False)
        if result.failed:
            sys.exit(1)


@dataclass(frozen=True)
class Compare(Reporting, compare.CompareOptions):
    """Plot and score groups of runs, and say whether they differ by more than their seeds do."""

    def run(self) -> None:
        load_torch("mario.agent.checkpoint")
        self.report(compare.compare(self), words_too=False)


@dataclass(frozen=True)
class Eval(Reporting, evaluate.EvalOptions):
    """Play a checkpoint, report how it did, and record its best episode."""

    def run(self) -> None:
        load_torch("mario.evaluation.episodes")
        self.report(evaluate.play(self))


@dataclass(frozen=True)
class Info(Reporting, info.InfoOptions):
    """Say what made a checkpoint: its commands, its seed and every setting."""

    def run(self) -> None:
        if self.toml and self.json:
            raise MarioError("--toml and --json are two forms of the result. Give only one.")
        found = info.info(self)
        if self.toml:
            print(history.repeating(found.stored.history))
        else:
            self.report(found, words_too=False)


@dataclass(frozen=True)
class Watch(evaluate.PlayingOptions):
    """Watch a checkpoint play in a window. On a run that is training, it takes up new weights."""

    def run(self) -> None:
        watch.watch(self)


@dataclass(frozen=True)
class Play(play.PlayOptions):
    """Play a stage with the keyboard or a gamepad, and hand over to the agent when you like."""

    def run(self) -> None:
        play.play(self)


@dataclass(frozen=True)
class Export(Reporting, export.ExportOptions):
    """Write a policy as ONNX, with its preprocessing, to play without torch."""

    def run(self) -> None:
        self.report(export.export(self))


@dataclass(frozen=True)
class Search(Reporting, search.SearchOptions):
    """Find a route through a stage with save states, and no network."""

    def run(self) -> None:
        self.report(search.search(self))


@dataclass(frozen=True)
class Level(Reporting, level.LevelOptions):
    """Write a stage or a level as a picture, or as text to edit and play."""

    def run(self) -> None:
        self.report(level.write_level(self))


@dataclass(frozen=True)
class Serve(Reporting, serve.ServeOptions):
    """Run a PPO learner that workers feed over HTTP. Run it again to carry on."""

    def run(self) -> None:
        combined, *_ = self.commands(**_typed_on_command_line(self))
        combined.report(serve.serve(combined), words_too=False)


@dataclass(frozen=True)
class Work(Reporting, work.WorkOptions):
    """Play for a `mario serve`, and push the experience to it."""

    def run(self) -> None:
        self.report(work.work(self))


@dataclass(frozen=True)
class Dashboard(dashboard.DashboardOptions):
    """Watch runs in a browser. It only reads their folders."""

    def run(self) -> None:
        dashboard.dashboard(self)


@dataclass(frozen=True)
class Push(Reporting, push.PushOptions):
    """Upload a checkpoint to the Hugging Face Hub, with its curve, a video and a model card."""

    def run(self) -> None:
        self.report(push.push(self))


COMMANDS: dict[str, Any] = {
    command.__name__.lower(): command
    for command in (
        Train,
        Sweep,
        Compare,
        Eval,
        Info,
        Watch,
        Play,
        Export,
        Search,
        Level,
        Serve,
        Work,
        Dashboard,
        Push,
    )
}


def _typed_on_command_line(command: RunOptions) -> dict[str, Any]:
    """Even a flag set to its default must win over the config file."""
    flags = {word.split("=")[0].replace("_", "-") for word in sys.argv if word.startswith("--")}
    return {
        name: value
        for name, value in vars(command).items()
        if f"--{name.replace('_', '-')}" in flags or (name == "target" and value is not None)
    }


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        from importlib.metadata import version

        return print(f"mario {version('mario-rl')}")
    if sys.argv[1:2] == ["train"] and {"-h", "--help"} & {*sys.argv}:
        return print(train_help(Train), end="")
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's code page lacks most letters
    sys.path.append("")  # so that `pkg:MyEnv-v0` can be in this folder, as with `python -m mario`
    spin_briefly()
    try:
        command = tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="mario",
            description="Teach an agent to play Super Mario Bros. from pixels.",
            config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        )
        command.run()
    except (MarioError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt as interrupt:
        sys.exit(128 + getattr(interrupt, "signal_number", signal.SIGINT))
