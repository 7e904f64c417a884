"""A run's history: its commands as a user would type them, and a file that gives them again."""

import re
import shlex
from typing import Any

from mario.agent.progress import Command
from mario.base.errors import MarioError
from mario.config import file

WORD = re.compile(r"(?!(true|false|True|False|inf|nan)$)[A-Za-z_][\w:.-]*")
NAMING = ("target", "one_network", "curriculum")  # the flags that say which run a command means
# The flags that decide what a run learns. Anything else in a record is a setting.
FLAGS = (
    *("target", "one_network", "guide", "algo", "preset", "recipe", "held_out", "teachers"),
    *("route", "seed", "num_envs", "workers", "device", "emulator", "rom", "resume"),
    *("until", "until_score", "steps", "minutes"),
)


def line(command: Command) -> str:
    words = ["mario", command.name]
    for key, value in file.flattened(command.flags):
        flag = f"--{key.replace('_', '-')}"
        if key == "target":
            words.insert(2, str(value))
        elif key not in FLAGS:
            plain = isinstance(value, str) and WORD.fullmatch(value)
            words += ["--set", f"{key}={value if plain else file.literal(value)}"]
        else:
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words)


def same_aim(first: Command, second: Command) -> bool:
    """Whether two commands differ by no more than their budgets and their machines."""
    aside = dict.fromkeys(("steps", "minutes", "workers", "device"))
    return first.flags | aside == second.flags | aside


def repeating(history: list[Command]) -> str:
    """A settings file, in which each command after the first is a `[[then]]` table."""
    documents: list[file.Document] = []
    before: Command | None = None
    for command in history:
        flags = _pinned(command)
        if documents and before and _carries_on(command, before, documents[-1]):
            flags = {key: documents[-1][key] for key in NAMING if key in documents[-1]} | flags
            if flags.pop("resume", None):  # which also moved the default budget
                flags["steps"] = command.stop_step
        elif "resume" in flags or command.start_step == 0:
            documents = []
        else:  # it carried on a run from before there were records
            documents, before = [], None
            continue
        documents, before = [*documents, flags] if command.name == "train" else [], command
    if not documents:
        raise MarioError(
            "The run can't be repeated: it was begun by a release that recorded no commands, or "
            "was trained by `mario serve`. `mario info` without --toml shows its settings."
        )
    releases = " and ".join(sorted({file.literal(command.release) for command in history}))
    first, *later = ("\n".join(file.lines(each)) for each in documents)
    heading = f"# For `mario train --config`, in an empty folder. Made by release {releases}.\n"
    return heading + "\n\n[[then]]\n".join([first, *later])


def _pinned(command: Command) -> file.Document:
    """Its flags, with what the machine or the clock decided written out."""
    flags: dict[str, Any] = {key: value for key, value in command.flags.items() if key != "minutes"}
    flags |= {"seed": command.seed, "workers": command.workers, "device": command.device}
    return flags if command.ran_its_course else flags | {"steps": command.stop_step}


def _carries_on(command: Command, before: Command, theirs: file.Document) -> bool:
    """Whether it took up the run where the command before left it, and did not branch off."""
    if (command.start_step, command.seed) != (before.stop_step, before.seed):
        return False
    if "resume" not in command.flags:
        return True
    same = command.flags.get("target", theirs.get("target")) == theirs.get("target")
    return same and command.flags.get("one_network") == theirs.get("one_network")
