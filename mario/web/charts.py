"""The dashboard's charts, as SVG that takes the page's colours and any width."""

from collections.abc import Mapping, Sequence
from html import escape

from matplotlib.ticker import EngFormatter, MaxNLocator

from mario.web.runs import END_WIDTH

Points = Sequence[tuple[float, float]]

WIDTH, HEIGHT, LEFT, BOTTOM, PAD = 360, 190, 54, 22, 14
STRIP_HEIGHT, STRIP_ROW = 208, 1792  # pixels of the level


def _short(number: float) -> str:
    return EngFormatter(sep="")(number) if abs(number) >= 1000 else f"{number:.3g}"


def _ticks(values: list[float], most: int) -> list[float]:
    low, high = min(values), max(values)
    if low == high:
        low, high = min(low, 0), max(high, 0) + (high == 0)
    return [float(tick) for tick in MaxNLocator(most).tick_values(low, high)]


def line_chart(curves: Mapping[str, Points], colours: Mapping[str, str]) -> str:
    """Its axes fit these curves, and its legend names them and no others."""
    xs, ys = (
        _ticks([point[axis] for points in curves.values() for point in points], 4)
        for axis in (0, 1)
    )

    def across(x: float) -> float:
        return round(LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (WIDTH - LEFT - PAD), 1)

    def down(y: float) -> float:
        return round(HEIGHT - BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (HEIGHT - BOTTOM - PAD), 1)

    parts = [
        f'<path class="grid" d="M{LEFT} {down(y)}H{WIDTH - PAD}"/>'
        f'<text class="y" x="{LEFT - 6}" y="{down(y) + 4}">{_short(y)}</text>'
        for y in ys
    ]
    parts += [f'<text class="x" x="{across(x)}" y="{HEIGHT - 5}">{_short(x)}</text>' for x in xs]
    for name, points in curves.items():
        line = " ".join(f"{across(x)},{down(y)}" for x, y in [points[0], *points])
        width = 2 if len(points) > 1 else 7
        parts.append(f'<polyline points="{line}" stroke="{colours[name]}" stroke-width="{width}"/>')
    legend = "".join(f"<span>{swatch(colours[name])}{escape(name)}</span>" for name in curves)
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg><p class="legend">{legend}</p>'
    )


def swatch(colour: str) -> str:
    return f'<i class="swatch" style="background: {colour}"></i>'


def ends_on_level(ends: Mapping[int, int], picture: str | None, width: int) -> str:
    """A bar for each place where episodes ended, over the level's picture if there is one."""
    width, most = max(width, max(ends) + END_WIDTH), max(ends.values())
    level = f'<image href="{picture}" height="{STRIP_HEIGHT}"/>' if picture else ""
    for x, count in ends.items():
        height = max(8, round(0.9 * STRIP_HEIGHT * count / most))
        level += (
            f'<rect class="end" x="{x}" y="{STRIP_HEIGHT - height}" width="{END_WIDTH - 6}" '
            f'height="{height}"><title>{count} near x {x}</title></rect>'
        )
    level += "".join(
        f'<text x="{x + 4}" y="{STRIP_HEIGHT + 30}">{x}</text>'
        for x in range(0, min(width, 2**14), 256)
    )
    rows = range(0, min(width, 2**14), STRIP_ROW)
    return "".join(
        f'<svg viewBox="{left} 0 {STRIP_ROW} {STRIP_HEIGHT + 44}">{level}</svg>' for left in rows
    )
