"""The learning curve, drawn from a run's metrics."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from mario.base.files import replacing
from mario.training.metrics import read_rows

POINTS = 200  # on each curve, however long the run
# The first four of these that a run has.
PANELS = {
    "mean_x": "x at the episode's end",
    "mean_score": "score",
    "clear_rate": "clear rate",
    "agreement": "agreement with the route",
    "entropy": "policy entropy",
    "mean_steps": "steps in an episode",
    "value_loss": "value loss",
}


def draw_curve(metrics: Path, last_step: int, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to load; without pyplot it needs no display
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(10, 6))
    # By hand, since a layout engine would take as long as the drawing.
    figure.subplots_adjust(left=0.07, bottom=0.09, right=0.98, top=0.89, wspace=0.16, hspace=0.16)
    figure.suptitle(title, parse_math=False)
    curves = _binned(metrics, last_step)
    # Imitation plays no episodes of its own, so its checks are all that there is to show.
    points = {name: sum(sums[:, 2] > 0) for (name, by), sums in curves.items() if by == "training"}
    trained = [name for name in PANELS if points.get(name, 0) > 1]
    names = (
        trained if len(trained) >= 4 else [name for name in PANELS if name in dict(curves.keys())]
    )
    labels = list(dict.fromkeys(label for _, label in curves))
    for name, panel in zip(names, figure.subplots(2, 2, sharex=True).flat, strict=False):
        for number, label in enumerate(labels):
            if (sums := curves.get((name, label))) is not None:
                steps, values, counts = sums[sums[:, 2] > 0].T
                panel.plot(
                    steps / counts,
                    values / counts,
                    f"C{number}.-",
                    ms=3 if len(steps) > 9 else 9,
                    label=label,
                )
        panel.set_title(PANELS[name], fontsize="medium")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
        if name == names[0]:
            panel.legend()
    figure.supxlabel("steps", fontsize="medium")
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png")


def _binned(metrics: Path, last_step: int) -> dict[tuple[str, str], np.ndarray]:
    """For each figure and source: the sums of step, value and 1 in each stretch of the run."""
    sums: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((POINTS, 3)))
    for row in read_rows(metrics):
        label = f"greedy, {row['protocol']}" if "protocol" in row else "training"
        label += ", whole games" if "lost_in" in row else ""
        label += f", {row['group'].replace('_', ' ')}" if "group" in row else ""
        stretch = min(row["step"] * POINTS // (last_step + 1), POINTS - 1)
        for name in PANELS.keys() & row.keys():
            sums[name, label][stretch] += row["step"], row[name], 1
    return sums
