"""A line chart, as SVG that takes the page's colours and any width."""

from collections.abc import Mapping
from html import escape

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from mario.base.resampling import Band
from mario.web.markup import swatch

WIDTH, HEIGHT, LEFT, BOTTOM, PAD = 360, 200, 48, 36, 14


def _short(number: float) -> str:
    return EngFormatter(sep="")(number) if abs(number) >= 1000 else f"{number:.3g}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def line_chart(curves: Mapping[str, Band], colours: Mapping[str, str], of_shares: bool) -> str:
    """Its axes fit these curves, and its legend names them and no others.

    A single run's band has no width, and is not drawn.
    """
    last = max(1, *(curve.steps[-1] for curve in curves.values()))
    xs = [x for x in _ticks(0, last) if x <= last and x % 1 == 0]
    lowest = 0 if of_shares else min(curve.low.min() for curve in curves.values())
    ys = _ticks(lowest, max(curve.high.max() for curve in curves.values()))
    label = _percent if of_shares else _short

    def across(x: float) -> float:
        return round(LEFT + x / last * (WIDTH - LEFT - PAD), 1)

    def down(y: float) -> float:
        return round(HEIGHT - BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (HEIGHT - BOTTOM - PAD), 1)

    def points(steps: np.ndarray, values: np.ndarray) -> list[str]:
        return [f"{across(x)},{down(y)}" for x, y in np.c_[steps, values].tolist()]

    parts = [
        f'<path class="rule" d="M{LEFT} {down(y)}H{WIDTH - PAD}"/>'
        f'<text class="y" x="{LEFT - 6}" y="{down(y) + 4}">{label(y)}</text>'
        for y in ys
    ]
    parts += [f'<text class="x" x="{across(x)}" y="{HEIGHT - 20}">{_short(x)}</text>' for x in xs]
    parts.append(f'<text class="axis" x="{across(last / 2)}" y="{HEIGHT - 5}">steps</text>')
    for name, (steps, _, low, high) in curves.items():
        if (low < high).any():
            outline = " ".join(points(steps, high) + points(steps, low)[::-1])
            parts.append(
                f'<polygon points="{outline}" fill="{colours[name]}" stroke="{colours[name]}"/>'
            )
    for name, (steps, centre, _, _) in curves.items():
        line, width = points(steps, centre), 2 if len(steps) > 1 else 7
        drawn = f'points="{line[0]} {" ".join(line)}" stroke="{colours[name]}"'
        parts.append(f'<polyline {drawn} stroke-width="{width}"/>')
    legend = "".join(f"<span>{swatch(colours[name])}{escape(name)}</span>" for name in curves)
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg><p class="legend">{legend}</p>'
    )


def _ticks(low: float, high: float) -> list[float]:
    if np.isclose(low, high, rtol=1e-3, atol=1e-12):
        low, high = (min(low, 0), max(high, 0)) if abs(high) > 1e-12 else (0, 1)
    return list(map(float, MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)))
