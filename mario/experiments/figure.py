"""A comparison as a figure: the curves with their bands, and beside them the scores."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure  # without pyplot it needs no display
from matplotlib.ticker import EngFormatter

from mario.base.files import replacing
from mario.base.resampling import band
from mario.experiments.comparison import Comparison

MOST_DRAWN = 10  # groups, the best first: one for each of Matplotlib's colours
TRAINING = ("update/mean_x", "update/mean_score")  # Mario's measure of progress, and other tasks'


def draw(comparison: Comparison, path: Path) -> None:
    with matplotlib.rc_context({"text.parse_math": False}):
        metrics = _metrics_drawn(comparison)
        figure = Figure(figsize=(3 + 5 * len(metrics), 4.6), dpi=150, layout="constrained")
        *panels, scores = figure.subplots(
            1, len(metrics) + 1, width_ratios=[5] * len(metrics) + [3]
        )
        for metric, panel in zip(metrics, panels, strict=True):
            _draw_curves(comparison, metric, panel)
        _draw_scores(comparison, scores)
        shown, count = comparison.standings[:MOST_DRAWN], len(comparison.standings)
        labels = [f"{each.name} (n = {len(each.results)})" for each in shown]
        title = f"the best {MOST_DRAWN} of {count} groups" if count > MOST_DRAWN else None
        columns = 2 if max(map(len, labels)) < 60 else 1
        place: dict[str, Any] = {"loc": "outside lower center", "ncols": columns, "frameon": False}
        figure.legend(panels[0].get_lines(), labels, title=title, **place)
        figure.suptitle("Interquartile means, with 95% bootstrap intervals", fontsize="medium")
        with replacing(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:].lower())


def _metrics_drawn(comparison: Comparison) -> list[str]:
    """Checks are few and begin late, so training's own curve goes beside theirs."""
    if not comparison.metric.startswith("evaluation"):
        return [comparison.metric]
    results = comparison.results
    shared = [name for name in TRAINING if all(name in each.curves for each in results)]
    return [*shared[:1], comparison.metric]


def _draw_curves(comparison: Comparison, metric: str, axes: Axes) -> None:
    horizon = max(result.steps for result in comparison.results)
    for number, standing in enumerate(comparison.standings[:MOST_DRAWN]):
        curves = [result.curves[metric].tolist() for result in standing.results]
        for curve, result in zip(curves, standing.results, strict=True):
            if result.stopped_at_goal:
                curve.append([horizon, curve[-1][1]])
        steps, centre, low, high = band(curves, [True] * len(curves))
        axes.plot(steps, centre, color=f"C{number}", marker="o" if len(steps) == 1 else "")
        axes.fill_between(steps, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
    axes.set(xlabel="steps", ylabel=metric)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)


def _draw_scores(comparison: Comparison, axes: Axes) -> None:
    """A bar for the interval, a stroke for the interquartile mean, and a dot for each run."""
    for number, standing in enumerate(comparison.standings[:MOST_DRAWN]):
        (low, high), colour = standing.interval, f"C{number}"
        if low is not None and high is not None:
            axes.bar(number, high - low, 0.5, low, color=colour, alpha=0.3)
        axes.hlines(standing.score, number - 0.25, number + 0.25, color=colour, linewidth=2.5)
        axes.plot([number] * len(standing.scores), standing.scores, ".", color=colour)
    axes.use_sticky_edges = False
    axes.set(ylabel=comparison.measure, xticks=[])
    if comparison.by == "steps":
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
