"""The charts of the runs and groups that are compared."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from mario.base.resampling import Band, band
from mario.training.series import TRAINING, Source
from mario.web import charts
from mario.web.entries import Entry
from mario.web.markup import heading

# Any other number that a run logs is charted too, under its own key.
FIGURES = {
    "mean_x": ("Distance", "How far training episodes got, in pixels."),
    "clear_rate": ("Clear rate in training", "The share of training episodes that cleared."),
    "mean_score": ("Score in training", "The sum of rewards in a training episode."),
    "entropy": ("Entropy", "How much the policy still explores."),
    "epsilon": ("Exploration", "The chance of a random action."),
    "value_loss": ("Value loss", "The error of the values that it predicts."),
    "kl": ("KL divergence", "How far one update moves the policy."),
    "steps_per_second": ("Speed", "Steps a second, with checks and saves."),
}
SHARES = ("clear_rate", "agreement", "epsilon", "clip_fraction")
FINISHED = ("solved", "out of budget")  # the states in which a run's last value stands
STALE_BYTES = 0.02  # the share by which a live group's metrics grow before its bands are redone

Chart = tuple[str, Source]  # a figure, and the episodes that it is of


def main_charts(entries: Sequence[Entry]) -> list[Chart]:
    """Each kind of check, by the figure that its task is judged by, and then training."""
    runs = [run for entry in entries for run in entry.runs]
    checks = {(check.figure, source) for run in runs for (_, source), check in run.checks.items()}
    return [*sorted(checks, key=str), *((figure, TRAINING) for figure in FIGURES)]


def other_charts(entries: Sequence[Entry]) -> list[Chart]:
    logged = {figure for entry in entries for run in entry.runs for figure in run.series.figures()}
    return [(figure, TRAINING) for figure in sorted(logged - FIGURES.keys())]


class Curves:
    """It keeps each entry's curves until its metrics change, since a band takes a while."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, dict[Chart, Band | None]]] = {}

    def panel(
        self, shown: Sequence[Chart], entries: Sequence[Entry], colours: Mapping[str, str]
    ) -> str:
        parts = []
        for chart in shown:
            each = {entry.name: self._curve(entry, chart) for entry in entries}
            if found := {name: curve for name, curve in each.items() if curve}:
                drawn = heading(*_words(*chart)) + charts.line_chart(
                    found, colours, chart[0] in SHARES
                )
                parts.append(f'<div data-chart="{escape(f"{chart[0]}, {chart[1]}")}">{drawn}</div>')
        meaning = "Figures of training are smoothed."
        if any(entry.members for entry in entries):
            meaning += " A group's line is its runs' interquartile mean, in a 95% bootstrap band."
        return (
            f'<div class="curves">{"".join(parts)}</div><p class="meaning">{meaning}</p>'
            if parts
            else ""
        )

    def _curve(self, entry: Entry, chart: Chart) -> Band | None:
        version = _version(entry)
        if entry.name not in self._kept or self._kept[entry.name][0] != version:
            self._kept[entry.name] = version, {}
        curves = self._kept[entry.name][1]
        if chart not in curves:
            curves[chart] = _band(entry, chart)
        return curves[chart]


def _version(entry: Entry) -> object:
    if entry.members and any(run.live for run in entry.runs):
        grown = np.log1p(sum(run.version.size for run in entry.runs)) // STALE_BYTES
        return grown, [(run.key, run.live) for run in entry.runs]
    return [(run.version, run.state) for run in entry.runs]


def _band(entry: Entry, chart: Chart) -> Band | None:
    each = {run: run.series.smoothed(*chart) for run in entry.runs}
    lines = {run: line for run, line in each.items() if len(line.steps)}
    if len(lines) > 1:
        curves = [np.transpose(line).tolist() for line in lines.values()]
        return band(curves, [run.state in FINISHED for run in lines])
    return next((Band(steps, values, values, values) for steps, values in lines.values()), None)


def _words(figure: str, source: Source) -> tuple[str, str]:
    if source == TRAINING:
        return FIGURES.get(figure, (figure, ""))
    measure = "Clear rate" if figure == "clear_rate" else "Score"
    title = f"{measure}, {source.group}" if source.group else f"{measure} in checks"
    return title, f"Of greedy play, under the {source.protocol} protocol."
