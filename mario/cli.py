"""The `mario` command. Results go to stdout and progress to stderr."""

import json
import signal
import sys
from dataclasses import dataclass
from typing import Any

import tyro

from mario.errors import MarioError
from mario.openmp import spin_briefly
from mario.options import EvalOptions, SearchOptions, TrainOptions


@dataclass(frozen=True)
class Train(TrainOptions):
    """Train until a greedy evaluation clears the target. Run it again to carry on."""

    json: bool = False
    """End with the result as one JSON object."""

    def run(self) -> None:
        options = self.combine(**_typed_on_command_line(self))
        from mario.report.summary import describe_training
        from mario.training import train

        result = train(options)
        print(
            json.dumps(result.as_json(), default=str) if options.json else describe_training(result)
        )


@dataclass(frozen=True)
class Eval(EvalOptions):
    """Play a checkpoint, report how it did, and record its best episode."""

    json: bool = False
    """End with the result as one JSON object."""

    def run(self) -> None:
        from mario.playback import play
        from mario.report.summary import describe_evaluation

        result = play(self)
        print(describe_evaluation(result))
        if self.json:
            print(json.dumps(result.as_json(), default=str))


@dataclass(frozen=True)
class Search(SearchOptions):
    """Find a route through a stage with save states, and no network."""

    json: bool = False
    """End with the result as one JSON object."""

    def run(self) -> None:
        from mario.searching import search

        result = search(self)
        print(result)
        if self.json:
            print(json.dumps(result.as_json(), default=str))


def _typed_on_command_line(options: Train) -> dict[str, Any]:
    """Even a flag set to its default must win over the config file."""
    flags = {word.split("=")[0].replace("_", "-") for word in sys.argv if word.startswith("--")}
    return {
        name: value
        for name, value in vars(options).items()
        if f"--{name.replace('_', '-')}" in flags or (name == "target" and value is not None)
    }


def main() -> None:
    sys.path.append("")  # so that `pkg:MyEnv-v0` can be in this folder, as with `python -m mario`
    spin_briefly()
    try:
        command = tyro.extras.subcommand_cli_from_dict(
            {"train": Train, "eval": Eval, "search": Search},
            prog="mario",
            description="Teach an agent to play Super Mario Bros. from pixels.",
            config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        )
        command.run()
    except (MarioError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt as interrupt:
        sys.exit(128 + getattr(interrupt, "signal_number", signal.SIGINT))
