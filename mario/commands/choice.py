"""Which policy `eval`, `watch` and `play` mean. docs/evaluating.md has the rules.

A shipped policy stands in only where the user has named no place to look.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.hub import SCHEME, localised
from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.shell import command_line
from mario.commands import permissions
from mario.envs.make import find_tasks
from mario.envs.nes.task import names_a_rom
from mario.envs.smb.sets import ENDLESS
from mario.envs.smb.targets import STAGES, TEXT_SUFFIX, means_all
from mario.recipes.finding import SHIPPED_FOLDERS, first_run, one_network_run, shipped_network
from mario.training.run_files import RunFiles

USUAL_FOLDER = Path("checkpoints")
NOT_RUNS = {"replaced", "hub", "shipped"}  # subfolders of a folder of runs
DEEPEST, MOST_LISTED = 3, 6  # levels of subfolders that are looked in; runs named in a message


@dataclass(frozen=True)
class Choice:
    path: Path  # a checkpoint, or a folder whose policies play a stage each
    target: str | None  # None is the checkpoint's own
    named: Path | None = None  # the file or the Hub's address, if the user gave one

    @property
    def is_of_the_game(self) -> bool:
        return self.target is not None and _names(self.target) == ["game"]


def choose(given: Path | None, target: str | None, out: Path = USUAL_FOLDER) -> Choice:
    """`given` is the command's first argument: a checkpoint, a folder of runs, or a target."""
    if given is not None and _is_target(given):
        if target is not None:
            raise MarioError(f"{given} and --target {target} are two targets. Give only one.")
        return choose(None, given.as_posix(), out)
    target = "all" if means_all(target) else target
    if given is not None and not given.is_dir():
        return Choice(localised(given), target, given)
    if given is None and out == USUAL_FOLDER:
        return _own_or_shipped(out, target)
    return _in_named_folder(given or out, target, stages_first=given is not None)


def _is_target(given: Path) -> bool:
    """A level's file or a ROM is a target, as is a name that no checkpoint or run answers to."""
    suffix = given.suffix.lower()
    if given.parts[:1] == (SCHEME,) or suffix in (".pt", ".pth"):
        return False
    if names_a_rom(given.as_posix()):
        return True
    if (given.is_file() and suffix != TEXT_SUFFIX) or _runs_in(given, DEEPEST):
        return False
    permissions.allow_named({"target": given.as_posix()})
    try:
        _names("all" if means_all(given) else given.as_posix())
    except MarioError as error:
        if given.is_dir():
            return False
        lacking = "" if suffix == TEXT_SUFFIX else f"There is no file or folder {given}. "
        raise MarioError(f"{lacking}{error}") from None
    return True


def _own_or_shipped(folder: Path, target: str | None) -> Choice:
    wanted = target or "1-1"
    if own := _own(folder, wanted, partial=False):
        return own if target else Choice(own.path, None)
    stages = _stages(wanted)
    if wanted == "all" or _names(wanted) == ["game"]:
        path: Path | None = shipped_network()
    elif len(stages) > 1:
        has_some = any(first_run(stage, folder) for stage in stages)
        path = folder if has_some else shipped_network().parent
    elif stages:
        path = first_run(stages[0], *SHIPPED_FOLDERS)
    elif _is_mario(wanted):
        path = first_run(ENDLESS, *SHIPPED_FOLDERS) or one_network_run(folder) or shipped_network()
    else:
        raise MarioError(
            f"There is no checkpoint for {wanted} in {folder}, and none is shipped. "
            f"Get one with `make train STAGE={wanted}` or `mario train {wanted}`."
        )
    if path is None:
        raise MarioError(f"The shipped policy of {wanted} is missing. Install mario-rl again.")
    if target is None and (runs := _runs_in(folder, DEEPEST)):
        say(f"You have no run of 1-1 in {folder}. To play one of yours, name it: {_listed(runs)}.")
    return Choice(path, wanted)


def _in_named_folder(folder: Path, target: str | None, stages_first: bool) -> Choice:
    if not folder.is_dir():
        raise MarioError(f"There is no folder {folder}. --out names the folder of your runs.")
    if not (runs := _runs_in(folder, DEEPEST)):
        raise MarioError(f"{folder} has no checkpoint, and neither have its subfolders.")
    if target is None:
        own_1_1 = first_run("1-1", folder)
        candidates = [own_1_1] if own_1_1 else _runs_in(folder, 0) or runs
        found = [Choice(path, None) for path in candidates]
    else:
        places = dict.fromkeys([folder, *(run.parent for run in runs)])
        by_place = [_own(place, target, True, stages_first) for place in places]
        found = [by_place[0]] if by_place[0] else [each for each in by_place if each]
    if not found:
        raise MarioError(
            f"{folder} has no policy for {target}. To play it with one of another target, name "
            f"the file: {_listed(runs)}."
        )
    return _only(found, folder)


def _own(folder: Path, target: str, partial: bool, stages_first: bool = False) -> Choice | None:
    """A folder's policy for the target. With `partial`, it may lack some of the stages."""
    names, stages = _names(target), _stages(target)
    if target != "all" and (run := RunFiles(folder, find_tasks(target)).existing()):
        return Choice(run, target if len(names) == 1 else None)  # a curriculum plays its lesson
    if not _is_mario(target):
        return None
    network = _network_of(folder, stages or names)
    if not stages:
        path = (
            network or first_run(ENDLESS, folder) or (one_network_run(folder) if partial else None)
        )
        return Choice(path, target) if path else None
    enough = any if partial else all
    per_stage = folder if enough(first_run(stage, folder) for stage in stages) else None
    whole = target == "all" or names == ["game"]
    path = (per_stage or network) if stages_first and whole else (network or per_stage)
    return Choice(path, target) if path else None


def _network_of(folder: Path, names: Sequence[str]) -> Path | None:
    """The one network that has learned these targets: those alone, all 32 stages, or a few more."""
    if exact := one_network_run(folder, ",".join(names)):
        return exact
    if set(names) <= set(STAGES) and (of_all := one_network_run(folder)):
        return of_all
    networks = [path for path in _runs_in(folder, 0) if path.name.startswith("mario_all_")]
    found = [
        Choice(path, None)
        for path in networks
        if set(names) <= set(checkpoint.read(path).settings.stages)
    ]
    return _only(found, folder).path if found else None


def _only(found: Sequence[Choice], folder: Path) -> Choice:
    if len(found) > 1:
        paths = [each.path for each in found]
        raise MarioError(
            f"{folder} has {len(paths)} runs that could be meant. Name one: {_listed(paths)}."
        )
    return found[0]


def _names(target: str) -> list[str]:
    return list(STAGES) if target == "all" else [task.name for task in find_tasks(target)]


def _stages(target: str) -> list[str]:
    """The target's stages, if they are all of the original game. Otherwise none."""
    names = list(dict.fromkeys(_names(target)))
    if names == ["game"]:
        return list(STAGES)
    return names if set(names) <= set(STAGES) else []


def _is_mario(target: str) -> bool:
    return target == "all" or all(task.family == "mario" for task in find_tasks(target))


def _runs_in(folder: Path, depth: int) -> list[Path]:
    """Each run's best checkpoint, in the folder and so many levels of its subfolders."""
    runs = [
        path
        for path in sorted(folder.glob("[!.]*.pt"))
        if "_before_restore" not in path.stem and not path.with_stem(f"{path.stem}_clear").exists()
    ]
    for subfolder in sorted(folder.glob("[!.]*/")) if depth else ():
        if subfolder.name not in NOT_RUNS:
            runs += _runs_in(subfolder, depth - 1)
    return runs


def _listed(paths: Sequence[Path]) -> str:
    shown = ", ".join(command_line([str(path)]) for path in paths[:MOST_LISTED])
    return f"{shown} and {len(paths) - MOST_LISTED} more" if len(paths) > MOST_LISTED else shown
