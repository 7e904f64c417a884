"""The `mario` command. Results go to stdout and progress to stderr.

Each command imports its work only once it runs, so that `--help` starts fast.
"""

import gc
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tyro

from mario import options
from mario.errors import MarioError
from mario.extras import require_extra
from mario.openmp import spin_briefly


@dataclass(frozen=True, kw_only=True)
class Reporting:
    json: bool = False
    """End with the result as one JSON object."""

    def report(self, result: Any, in_words: str | None) -> None:
        if in_words is not None:
            print(in_words)
        if self.json:
            print(json.dumps(result.as_json(), default=str))


@dataclass(frozen=True)
class Train(Reporting, options.TrainOptions):
    """Train until a greedy evaluation clears the target. Run it again to carry on."""

    def run(self) -> None:
        combined = self.combine(**_typed_on_command_line(self))
        with _loading_torch():
            from mario.campaign import train_one_or_all
            from mario.report.summary import describe_training

        # A plain TrainOptions, since workers must not have to import this module.
        flags = {name: value for name, value in vars(combined).items() if name != "json"}
        result = train_one_or_all(options.TrainOptions(**flags))
        combined.report(result, None if combined.json else describe_training(result))


@dataclass(frozen=True)
class Eval(Reporting, options.EvalOptions):
    """Play a checkpoint, report how it did, and record its best episode."""

    def run(self) -> None:
        with _loading_torch():
            from mario.playback import play
            from mario.report.summary import describe_evaluation

        self.report(result := play(self), describe_evaluation(result))


@dataclass(frozen=True)
class Search(Reporting, options.SearchOptions):
    """Find a route through a stage with save states, and no network."""

    def run(self) -> None:
        from mario.searching import search

        self.report(result := search(self), str(result))


@dataclass(frozen=True)
class Serve(Reporting, options.ServeOptions):
    """Run a PPO learner that workers feed over HTTP. Run it again to carry on."""

    def run(self) -> None:
        combined = self.combine(**_typed_on_command_line(self))
        require_extra("server", "mario serve")
        from mario.remote.server import serve
        from mario.report.summary import describe_training

        result = serve(combined)
        combined.report(result, None if combined.json else describe_training(result))


@dataclass(frozen=True)
class Work(Reporting, options.WorkOptions):
    """Play for a `mario serve`, and push the experience to it."""

    def run(self) -> None:
        require_extra("server", "mario work")
        from mario.remote.client import work

        self.report(result := work(self), str(result))


@dataclass(frozen=True)
class Dashboard(options.DashboardOptions):
    """Watch runs in a browser. It only reads their folders."""

    def run(self) -> None:
        require_extra("dashboard", "mario dashboard")
        from mario.dashboard.page import show

        show(self)


@dataclass(frozen=True)
class Push(Reporting, options.PushOptions):
    """Upload a checkpoint to the Hugging Face Hub, with its curve, a video and a model card."""

    def run(self) -> None:
        from mario.sharing.push import push

        self.report(result := push(self), str(result))


COMMANDS: dict[str, Any] = {
    command.__name__.lower(): command
    for command in (Train, Eval, Search, Serve, Work, Dashboard, Push)
}


@contextmanager
def _loading_torch() -> Iterator[None]:
    """Its objects last, so the garbage collector can pass them over: now, later and at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _typed_on_command_line(command: options.RunOptions) -> dict[str, Any]:
    """Even a flag set to its default must win over the config file."""
    flags = {word.split("=")[0].replace("_", "-") for word in sys.argv if word.startswith("--")}
    return {
        name: value
        for name, value in vars(command).items()
        if f"--{name.replace('_', '-')}" in flags or (name == "target" and value is not None)
    }


def main() -> None:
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
