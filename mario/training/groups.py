"""Groups: the runs whose commands differ only by their seed.

A run is known by its commands and not by its settings, which change if search joins in. Its budget
does not count, since a run that has met its goal records no later command.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mario.base.errors import MarioError
from mario.config import file

MOST_NAMED = 8  # differences in a group's name, past which it is named after its folder


@dataclass(frozen=True)
class Member:
    metrics: Path
    seed: int
    flags: tuple[
        tuple[str, str], ...
    ]  # each flag and setting that it was given, but for seed and budget
    recorded: bool  # its release recorded commands. Otherwise `flags` are all its settings


@dataclass(frozen=True)
class Group:
    name: str  # what sets it apart from the others, such as "ppo.clip=0.1"
    members: tuple[Member, ...]  # by seed


def grouped(metrics: Iterable[Path]) -> list[Group]:
    """The groups of these runs. A run with no readable checkpoint beside its metrics is in none."""
    alike = defaultdict(list)
    for path in metrics:
        with suppress(OSError, MarioError):
            member = _member(path, path.with_suffix(".pt").stat().st_mtime_ns)
            alike[member.flags].append(member)
    common = set.intersection(*map(set, alike)) if alike else set()
    groups = []
    for flags, members in alike.items():
        words = [f"{key}={value}" for key, value in flags if (key, value) not in common]
        parts = _without_repeated_seeds(members)
        for folder, part in parts.items():
            if len(words) > MOST_NAMED:
                name = str(part[0].metrics.parent)
            elif len(parts) > 1:
                name = " ".join([str(folder), *words])
            else:
                name = " ".join(words) or ("default" if len(alike) > 1 else dict(flags)["target"])
            groups.append(Group(name, tuple(sorted(part, key=lambda member: member.seed))))
    return sorted(groups, key=lambda group: group.name)


def _without_repeated_seeds(members: list[Member]) -> dict[Path, list[Member]]:
    """Runs with one command and one seed, as from before and after an edit, part by their folders.

    The folders are the outermost that keep such runs apart.
    """
    for depth in range(max(len(member.metrics.parts) for member in members) + 1):
        parts = defaultdict(list)
        for member in members:
            parts[Path(*member.metrics.parts[:depth])].append(member)
        if all(len({each.seed for each in part}) == len(part) for part in parts.values()):
            break
    return parts


@lru_cache(maxsize=4096)
def _member(metrics: Path, modified: int) -> Member:
    """`modified` is when the checkpoint was written, so that a newer one is read again."""
    from mario.agent import checkpoint  # which imports torch

    stored = checkpoint.read(metrics.with_suffix(".pt"))
    flags = {"target": stored.settings.target} if stored.history else stored.all_settings()
    for command in stored.history:
        given = command.flags | {"workers": command.workers, "device": command.device}
        if Path(str(given.get("resume"))).parent.name == metrics.parent.name:  # its own file
            given.pop("resume", None)
        flags = file.merged(flags, given)
    pairs = [
        (key, value if isinstance(value, str) else file.literal(value))
        for key, value in file.flattened(flags)
        if key not in ("seed", "steps", "minutes")
    ]
    return Member(metrics, stored.settings.seed, tuple(sorted(pairs)), bool(stored.history))
