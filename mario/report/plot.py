"""The learning curve, drawn from a run's metrics."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from mario.files import replacing
from mario.report.metrics import read_rows

POINTS = 200  # on each curve, however long the run
PANELS = {
    "mean_x": "x at the episode's end",
    "clear_rate": "clear rate",
    "entropy": "policy entropy",
    "explained_variance": "critic's explained variance",
}
COLOURS = {"training": "tab:blue", "greedy, fixed": "tab:orange", "greedy, sticky": "tab:green"}


def draw_curve(metrics: Path, last_step: int, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to load; without pyplot it needs no display
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(10, 6), layout="constrained")
    figure.suptitle(title)
    axes = dict(zip(PANELS, figure.subplots(2, 2, sharex=True).flat, strict=True))
    for (name, label), sums in _binned(metrics, last_step).items():
        steps, values, counts = sums[sums[:, 2] > 0].T
        axes[name].plot(steps / counts, values / counts, ".-", ms=3, c=COLOURS[label], label=label)
    for name, panel in axes.items():
        panel.set_title(PANELS[name], fontsize="medium")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
    axes["clear_rate"].set_ylim(-0.05, 1.05)
    if axes["mean_x"].lines:
        axes["mean_x"].legend()
    figure.supxlabel("steps", fontsize="medium")
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png")


def _binned(metrics: Path, last_step: int) -> dict[tuple[str, str], np.ndarray]:
    """For each figure and source: the sums of step, value and 1 in each stretch of the run."""
    sums: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((POINTS, 3)))
    for row in read_rows(metrics):
        label = f"greedy, {row['protocol']}" if "protocol" in row else "training"
        stretch = min(row["step"] * POINTS // (last_step + 1), POINTS - 1)
        for name in PANELS.keys() & row.keys():
            sums[name, label][stretch] += row["step"], row[name], 1
    return sums
