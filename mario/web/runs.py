"""Following runs' metrics as they grow, in memory that does not."""

import time
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from mario.training.metrics import decode_rows

POINTS = 256  # at most, on a curve
END_WIDTH = 64  # pixels of a stage that count as one place
ENDS_KEPT = 1000  # older episodes fade once there are more than this
LIVE_SECONDS = 30  # since its last row
CHUNK = 1 << 22  # bytes
FIGURES = ("mean_x", "clear_rate", "mean_score", "steps_per_second", "entropy", "value_loss", "kl")


class Row(msgspec.Struct, gc=False):
    """What the page uses of a line of metrics."""

    kind: str
    step: int
    seconds: float = 0
    seconds_left: float | None = None
    protocol: str | None = None
    phase: str | None = None
    target: str | None = None
    stages: dict[str, float] | None = None
    lost_in: dict[str, int] | None = None
    ends: tuple[int, ...] = ()
    mean_x: float | None = None
    clear_rate: float | None = None
    mean_score: float | None = None
    steps_per_second: float | None = None
    entropy: float | None = None
    value_loss: float | None = None
    kl: float | None = None


class Run:
    _offset: int  # in the file, of the end of the last line that was read
    _tail: bytes  # that line

    def __init__(self, metrics: Path, name: str) -> None:
        self.metrics, self.name = metrics, name
        self.key = f"{zlib.crc32(bytes(metrics)):08x}"  # names it in addresses
        self._forget()

    @property
    def live(self) -> bool:
        ended = self.metrics.with_suffix(".outcome").exists()
        return not ended and time.time() - self.modified < LIVE_SECONDS

    @property
    def state(self) -> str:
        """`stopped` never said how it ended: it crashed, or an earlier release ran it."""
        with suppress(OSError), self.metrics.with_suffix(".outcome").open(errors="replace") as file:
            return file.read(20).strip()
        return (self.latest and self.latest.phase) or "training" if self.live else "stopped"

    @property
    def checkpoint(self) -> Path | None:
        paths = (self.metrics.with_name(self.metrics.stem + end) for end in ("_clear.pt", ".pt"))
        return next((path for path in paths if path.is_file()), None)

    def curve(self, figure: str) -> list[tuple[float, float]]:
        sums = self._sums[figure].values()
        return sorted((steps / count, total / count) for steps, total, count in sums)

    def refresh(self) -> None:
        """Reads the lines that are new. One that is half written waits for its end."""
        with self.metrics.open("rb") as stream:
            stream.seek(self._offset - len(self._tail))
            if stream.read(len(self._tail)) != self._tail:  # a resume has dropped rows
                self._forget()
                stream.seek(0)
            while lines := stream.readlines(CHUNK):
                whole = [line for line in lines if line.endswith(b"\n")]
                self._take(whole)
                self._offset += sum(map(len, whole))
                self._tail = whole[-1] if whole else self._tail
                if len(whole) < len(lines):
                    break
        self.modified = self.metrics.stat().st_mtime

    def _forget(self) -> None:
        self.latest: Row | None = None
        self.checks: dict[str | None, Row] = {}  # the latest evaluation under each protocol
        self.cleared, self.modified = False, 0.0
        self.target: str | None = None
        self.stage_rates: dict[str, float] = {}  # of one network, in its latest check
        self.games: Row | None = None  # the latest check on whole games
        self.ends: Counter[int] = Counter()
        self._offset, self._tail, self._stretch = 0, b"", 1
        # For each figure and stretch of steps: the sums of the step, the value and 1.
        self._sums: dict[str, dict[int, list[float]]] = defaultdict(dict)

    def _take(self, lines: list[bytes]) -> None:
        for row in decode_rows(lines, Row):
            if row.kind == "update" and 0 <= row.step < 2**63:
                self._add(row)
            elif row.lost_in is not None and self.stage_rates:
                self.games = row
            elif row.kind == "evaluation":
                self.target, self.stage_rates = row.target, row.stages or {}
                self.checks[row.protocol] = row
                self.cleared |= row.protocol == "fixed" and row.clear_rate == 1

    def _add(self, row: Row) -> None:
        self.latest, step = row, row.step
        while step >= self._stretch * POINTS:
            self._coarsen()
        for figure in FIGURES:
            if (value := getattr(row, figure)) is not None:
                sums = self._sums[figure].setdefault(step // self._stretch, [0, 0, 0])
                sums[0] += step
                sums[1] += value
                sums[2] += 1
        if row.ends:
            self.ends.update(x // END_WIDTH * END_WIDTH for x in row.ends)
            if self.ends.total() > ENDS_KEPT:
                self.ends = +Counter({x: count // 2 for x, count in self.ends.items()})

    def _coarsen(self) -> None:
        self._stretch *= 2
        for figure, fine in self._sums.items():
            self._sums[figure] = coarse = dict[int, list[float]]()
            for number, sums in fine.items():
                before = coarse.get(number // 2, [0, 0, 0])
                coarse[number // 2] = [a + b for a, b in zip(before, sums, strict=True)]


class Runs:
    """All that are in a folder or under it, but for those that were replaced."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[Path, Run] = {}

    def refresh(self) -> list[Run]:
        """The one that was written to last is first."""
        known = {}
        for path in self.folder.rglob("*.jsonl"):
            relative = path.relative_to(self.folder)
            if "replaced" not in relative.parts[:-1] and path.is_file():
                name = bytes(relative.with_suffix("")).decode(errors="replace")
                with suppress(OSError):  # it was moved just now
                    (run := self._known.get(path) or Run(path, name)).refresh()
                    known[path] = run
        self._known = known
        found = [run for run in known.values() if run.latest or run.checks]
        return sorted(found, key=lambda run: -run.modified)

    def by_key(self, key: str) -> Run | None:
        return next((run for run in self._known.values() if run.key == key), None)
