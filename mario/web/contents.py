"""All that the page shows at one moment, as HTML for each of its panels."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mario.web import curves, stages
from mario.web.ends import ends
from mario.web.entries import COMPARED, Palette, entries_of, named, with_members
from mario.web.media import media
from mario.web.runs import Runs
from mario.web.table import table


class Contents(NamedTuple):
    panels: dict[str, str]
    names: list[str]  # that can be chosen
    chosen: list[str]


class Dashboard:
    def __init__(self, folder: Path, videos: Path) -> None:
        self.runs, self.videos = Runs(folder), videos
        self._palette, self._curves = Palette(), curves.Curves()
        self.lock = threading.Lock()  # each browser is answered on a thread of its own

    def contents(self, words: Sequence[str] = (), with_others: bool = False) -> Contents:
        """`words` choose what is compared. `with_others` adds the charts that begin folded away."""
        with self.lock:
            runs = self.runs.refresh()
            entries = entries_of(runs)
            chosen = named(words, entries)
            compared = chosen or entries[:COMPARED]
            colours = self._palette.colours(compared)
            first = compared[0].runs[0] if compared else None
            others = curves.other_charts(compared) if with_others else []
            panels = {
                "runs": table(entries, chosen, colours, self.runs.folder),
                "media": media(first, self.videos),
                "stages": stages.stages(runs),
                "network": stages.network(first),
                "curves": self._curves.panel(curves.main_charts(compared), compared, colours),
                "others": self._curves.panel(others, compared, colours),
                "ends": ends(first),
            }
        names = sorted(entry.name for entry in with_members(entries))
        return Contents(panels, names, [entry.name for entry in chosen])
