"""The learning curve, drawn from a run's metrics."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario.base.files import replacing
from mario.training.metrics import read_rows
from mario.training.series import TRAINING, Series, Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The first four of these that a run has.
PANELS = {
    "mean_x": "x at the episode's end",
    "mean_score": "score",
    "clear_rate": "clear rate",
    "entropy": "policy entropy",
    "mean_steps": "steps in an episode",
    "value_loss": "value loss",
    "agreement": "agreement with the route",
    "epsilon": "chance of a random action",
}
# A source's looks depend on nothing else, so they are the same in every run and after a resume.
COLOURS = {None: "C0", "fixed": "C1", "sticky": "C2", "varied": "C3", "delayed": "C4", "hard": "C5"}
STYLES = {None: "o-", "held out": "s--", "whole games": "*:"}
LETTER_WIDTH = 0.018  # in a phase's name, as a share of the axis
LONGEST_LABEL = 40


def draw_curve(metrics: Path, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to load; without pyplot it needs no display
    from matplotlib.ticker import EngFormatter

    series = Series()
    for row in read_rows(metrics):
        series.add(row)
    figure = Figure(figsize=(10, 6))
    # By hand, since a layout engine would take as long as the drawing.
    figure.subplots_adjust(left=0.08, bottom=0.09, right=0.97, top=0.85, wspace=0.2, hspace=0.08)
    figure.suptitle(title, parse_math=False)
    legend: dict[Source, Any] = {}
    panels = figure.subplots(2, 2, sharex=True).flatten()
    for name, panel in zip(_figures(series), panels, strict=False):
        legend |= {source: _plot(panel, series, name, source) for source in series.sources(name)}
        panel.set_ylabel(PANELS[name])
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3, axis="y")
        for step, _ in series.changes:
            panel.axvline(step, color="0.5", ls=":", lw=1)
    for panel in panels[:2]:
        _name_changes(panel, series.changes)
    if sources := sorted(legend, key=lambda source: (source != TRAINING, str(source))):
        entries = [legend[source] for source in sources], list(map(str, sources))
        figure.legend(*entries, loc="center", bbox_to_anchor=(0.5, 0.92), ncols=5, frameon=False)
    figure.supxlabel("steps", fontsize="medium")
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png")


def _figures(series: Series) -> list[str]:
    """Imitation plays no episodes of its own, so its checks are all that there is to show."""
    trained = [name for name in PANELS if len(series.line(name).steps) > 1]
    return trained if len(trained) >= 4 else [name for name in PANELS if series.sources(name)]


def _plot(panel: "Axes", series: Series, figure: str, source: Source) -> Any:
    """Draws one source, and returns the line that stands for it in the legend."""
    colour, line = COLOURS.get(source.protocol, "C7"), series.line(figure, source)
    if source != TRAINING:
        return panel.plot(*line, STYLES.get(source.group, "x-"), color=colour, lw=1, ms=4)[0]
    panel.plot(*line, ".-", color=colour, alpha=0.25, lw=1, ms=2 if len(line.steps) > 1 else 9)
    return panel.plot(*series.smoothed(figure), color=colour, lw=2, zorder=3)[0]


def _name_changes(panel: "Axes", changes: list[tuple[int, str]]) -> None:
    """Above the panel, where each phase or lesson begins. Names that would overlap are joined."""
    left, right = panel.get_xlim()
    labels: dict[int, str] = {}
    start, names = 0, dict[str, None]()
    for step, name in changes:
        if step > start + len(labels.get(start, "")) * LETTER_WIDTH * (right - left):
            start, names = step, {}
        names[name] = None
        labels[start] = textwrap.shorten(", ".join(names), LONGEST_LABEL, placeholder="...")
    for step, label in labels.items():
        where = panel.get_xaxis_transform()
        panel.text(step, 1.02, label, transform=where, size="small", color="0.3", parse_math=False)
