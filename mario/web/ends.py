"""Where a run's recent training episodes ended, drawn on its level."""

import zlib
from collections import Counter
from collections.abc import Sequence

from mario.envs.smb.targets import is_stage
from mario.web.levels import level_picture
from mario.web.markup import heading
from mario.web.runs import End, Run

HEIGHT, PIECE = 208, 1024  # pixels of the level, and of each piece of it that the page wraps
PLACE = 64  # pixels that count as one place
WIDEST = 1 << 14


def ends(run: Run | None) -> str:
    """Nothing for a run of many stages, whose ends are not of any one."""
    if run is None or not is_stage(run.target or "") or not (recent := run.recent_ends()):
        return ""
    picture, width = "", 0
    if found := level_picture(run.target):
        address, width = f"level/{run.key}?v={zlib.crc32(found[0])}", found[1]
        picture = f'<image href="{address}" height="{HEIGHT}"/>'
    width = min(max(width, max(end.x for end in recent) + PLACE), WIDEST)
    marks = [f'<text x="{x + 4}" y="{HEIGHT + 30}">{x}</text>' for x in range(0, width, 256)]
    level = picture + _bars(recent) + "".join(marks)
    pieces = (
        f'<svg viewBox="{left} 0 {PIECE} {HEIGHT + 44}">{level}</svg>'
        for left in range(0, width, PIECE)
    )
    meaning = (
        f"Its last {len(recent)} training episodes, from step {recent[0].step:,} on, by x in "
        "pixels. Taller means more, and green means that they cleared."
    )
    title = f"Where {run.name} ends in {run.target}"
    return f'{heading(title, meaning)}<div class="level">{"".join(pieces)}</div>'


def _bars(recent: Sequence[End]) -> str:
    counts = Counter((end.x // PLACE * PLACE, end.cleared) for end in recent)
    bars, most = [], max(counts.values())
    for (x, cleared), count in counts.most_common():  # so that a lower bar is in front
        height = max(12, round(0.9 * HEIGHT * count / most))
        bars.append(
            f'<rect class="{"clear" if cleared else "failure"}" x="{x}" y="{HEIGHT - height}" '
            f'width="{PLACE - 6}" height="{height}"><title>{count} near x {x}</title></rect>'
        )
    return "".join(bars)
