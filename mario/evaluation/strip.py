"""A picture of a stage's result: the level as a strip, the paths taken, and where they ended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mario.base.files import replacing
from mario.envs.smb.survey import Area, Point, Survey, survey
from mario.envs.smb.task import MarioTask
from mario.envs.task import Emulation, EnvSettings, Replay, Task
from mario.evaluation.results import EvalResult
from mario.practice.route_cells import JUMP

MOST_PATHS = 200
ROW_WIDTH = 1792  # pixels of the level in each row of the picture
MARKS = {
    "clear": ("*", "lime"),
    "death": ("X", "red"),
    "stall": ("s", "orange"),
    "timeout": ("o", "violet"),
}


def draw(
    task: Task,
    settings: EnvSettings,
    emulation: Emulation,
    result: EvalResult,
    route: list[int],
    path: Path,
) -> None:
    """The route, if there is one, shows the parts of the level that no episode reached."""
    assert isinstance(task, MarioTask)
    drawn = result.episodes[:MOST_PATHS]
    replays = [(settings, episode.replay) for episode in drawn]
    replays.append((replace(settings, protocol="fixed"), Replay(0, route)))
    title = f"{task.name}, {settings.protocol}: {len(drawn)} episodes"
    _plot(survey(task, emulation, replays), [episode.end for episode in drawn], title, path)


def _plot(survey: Survey, ends: Sequence[str], title: str, path: Path) -> None:
    """`ends` says how the survey's first paths ended. Any others only lend their views."""
    from matplotlib.figure import Figure  # slow to load

    pictures = {area: survey.panorama(area) for area in survey.views}
    rows = [
        (a, x) for a, picture in pictures.items() for x in range(0, picture.shape[1], ROW_WIDTH)
    ]
    figure = Figure(figsize=(14, 0.6 + 1.85 * len(rows)), layout="constrained")
    figure.suptitle(title, parse_math=False, x=0.01, ha="left")
    walked = list(zip(survey.paths, ends, strict=False))
    for (area, left), panel in zip(
        rows, figure.subplots(len(rows), squeeze=False).flat, strict=True
    ):
        height = len(pictures[area])
        panel.imshow(pictures[area])
        for points, _ in walked:
            panel.plot(*_line(points, area), "yellow", lw=1, alpha=max(0.15, len(walked) ** -0.5))
        for end, count in Counter(ends).items():
            last = [points[-1] for points, how in walked if how == end and points[-1][0] == area]
            xs, ys = [x for _, x, _ in last], [np.clip(y, 6, height - 6) for *_, y in last]
            marker, colour = MARKS[end]
            panel.plot(xs, ys, marker, color=colour, mec="black", ms=9, label=f"{end} {count}")
        panel.set(xlim=(left, left + ROW_WIDTH), ylim=(height, 0), yticks=[])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper right", ncols=len(MARKS))
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png")


def _line(points: list[Point], area: Area) -> np.ndarray:
    """x and y, with gaps where Mario is elsewhere or goes through a pipe."""
    line = np.array([(x, y) if at == area else (np.nan, np.nan) for at, x, y in points], float)
    line[1:][abs(np.diff(line[:, 0])) > JUMP] = np.nan
    return line.T
