"""Entries: what the page lists and compares. Each is one run, or a group of several seeds."""

import colorsys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mario.training.groups import grouped
from mario.web.runs import Run

COMPARED = 6  # of the latest entries, until some are chosen
COLOURS = (
    *("#3b82f6", "#ea580c", "#16a34a", "#a855f7", "#dc2626"),
    *("#06b6d4", "#a16207", "#ec4899", "#64748b", "#a3b800"),
)
GOLDEN_TURN = 0.382  # of the circle of hues, between the colours that come after those


@dataclass(frozen=True)
class Entry:
    name: str
    runs: tuple[Run, ...]
    seeds: tuple[int, ...] = ()  # of a group's runs

    @classmethod
    def of(cls, run: Run) -> "Entry":
        return cls(run.name, (run,))

    @property
    def members(self) -> list["Entry"]:
        """A group's runs, each as an entry of its own."""
        return list(map(Entry.of, self.runs)) if self.seeds else []


def entries_of(runs: list[Run]) -> list[Entry]:
    """The live ones first, by name so that the page does not jump, and then the latest."""
    # Grouping reads checkpoints, which is slow. Seeds of one command share their files' name.
    namesakes = Counter(run.metrics.name for run in runs)
    by_path = {run.metrics: run for run in runs}
    groups = grouped(path for path in by_path if namesakes[path.name] > 1)
    # Again without the lone runs, so that a name holds only what sets the groups apart.
    groups = grouped(
        each.metrics for group in groups if group.members[1:] for each in group.members
    )
    entries = [
        Entry(
            group.name,
            tuple(by_path.pop(member.metrics) for member in group.members),
            tuple(member.seed for member in group.members),
        )
        for group in groups
    ]
    entries += map(Entry.of, by_path.values())

    def place(entry: Entry) -> tuple[bool, float, str]:
        if any(run.live for run in entry.runs):
            return False, 0, entry.name
        return True, -max(run.modified for run in entry.runs), entry.name

    return sorted(entries, key=place)


def with_members(entries: Sequence[Entry]) -> list[Entry]:
    return [each for entry in entries for each in (entry, *entry.members)]


def named(words: Sequence[str], entries: Sequence[Entry]) -> list[Entry]:
    """The entries that were chosen. A word that is no name means those whose names hold it."""
    every, found = sorted(with_members(entries), key=lambda entry: entry.name), []
    for word in filter(str.strip, words):
        exact = [entry for entry in every if entry.name == word]
        holding = [entry for entry in every if word.strip().lower() in entry.name.lower()]
        found += exact or [entry for entry in holding if entry in entries] or holding
    return list(dict.fromkeys(found))


class Palette:
    """No two that are compared share a colour, and each keeps its own for as long as it can."""

    def __init__(self) -> None:
        self._had: dict[str, int] = {}

    def colours(self, compared: Sequence[Entry]) -> dict[str, str]:
        numbers: dict[str, int] = {}
        for name in sorted((entry.name for entry in compared), key=lambda n: n not in self._had):
            wishes = self._had.get(name, 0), *range(len(compared))
            numbers[name] = next(each for each in wishes if each not in numbers.values())
        self._had |= numbers
        return {name: _colour(number) for name, number in numbers.items()}


def _colour(number: int) -> str:
    if number < len(COLOURS):
        return COLOURS[number]
    shade = colorsys.hls_to_rgb(number * GOLDEN_TURN % 1, 0.35 + 0.3 * (number % 2), 0.6)
    return "#" + bytes(round(255 * part) for part in shade).hex()
