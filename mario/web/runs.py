"""Following runs' metrics as they grow, in memory that does not."""

import zlib
from collections import deque
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import msgspec

from mario.training.heartbeat import Activity, activity_of
from mario.training.metrics import Row, decode_rows
from mario.training.scoreboards import RECENT_EPISODES
from mario.training.series import Series, Source, phase_of, source_of

RECENT_SHARE = 0.2  # of a run's steps. An episode from before is of another policy
CHUNK = 1 << 22  # bytes


class Moment(msgspec.Struct):
    step: int = 0
    seconds: float = 0


class Update(Moment):
    """What the page's tables use of an update's row. Its charts use every number."""

    episodes: int = 0
    seconds_left: float | None = None
    steps_per_second: float = 0
    target: str | None = None
    ends: tuple[int, ...] = ()
    cleared: tuple[bool, ...] = ()


class Check(Moment):
    target: str = ""
    episodes: int = 0
    clear_rate: float = 0
    mean_score: float = 0
    mean_x: float | None = None  # only where episodes can clear
    stages: dict[str, float] = {}
    lost_in: dict[str, int] = {}

    @property
    def figure(self) -> str:
        """The key that its task is judged by."""
        return "mean_score" if self.mean_x is None else "clear_rate"


class Version(NamedTuple):
    """Two readings of a run's metrics are the same if these are."""

    size: int
    last_line: bytes


class End(NamedTuple):
    """The end of a training episode."""

    step: int
    x: int
    cleared: bool


class Run:
    _offset: int  # in the file, of the end of the last line that was read
    _tail: bytes  # that line

    def __init__(self, metrics: Path, name: str) -> None:
        self.metrics, self.name = metrics, name
        self.key = f"{zlib.crc32(bytes(metrics)):08x}"  # names its files in addresses
        self.activity: Activity | None = None
        self._outcome, self.modified = "", 0.0
        self._forget()

    @property
    def live(self) -> bool:
        return self.activity is not None

    @property
    def state(self) -> str:
        """`stopped` never said how it ended: it crashed, or an earlier release ran it."""
        if self.activity is None:
            return self._outcome or "stopped"
        searching = self.activity.search_steps is not None
        return "searching" if searching else self.activity.phase or "training"

    @property
    def target(self) -> str | None:
        """What it trains on now, which in a curriculum is its present lesson's."""
        return (self.activity and self.activity.target) or self._target

    @property
    def version(self) -> Version:
        return Version(self._offset, self._tail)

    @property
    def checkpoints(self) -> list[Path]:
        """The best is first."""
        paths = (self.metrics.with_name(self.metrics.stem + end) for end in ("_clear.pt", ".pt"))
        return [path for path in paths if path.is_file()]

    def latest_checks(self) -> dict[Source, Check]:
        """Those that its latest weights to be checked have played."""
        last = max((check.step for check in self.checks.values()), default=0)
        return {source: each for (_, source), each in self.checks.items() if each.step == last}

    def recent_ends(self) -> list[End]:
        """Of its present policy, on its present target."""
        since = (1 - RECENT_SHARE) * self.latest.step
        return [end for end in self._ends if end.step >= since and self.target == self._target]

    def refresh(self) -> None:
        """Reads the lines that are new. One that is half written waits for its end."""
        with self.metrics.open("rb") as stream:
            stream.seek(self._offset - len(self._tail))
            if stream.read(len(self._tail)) != self._tail:  # a resume has dropped rows
                self._forget()
                stream.seek(0)
            while lines := stream.readlines(CHUNK):
                whole = [line for line in lines if line.endswith(b"\n")]
                for row in decode_rows(whole, Row):
                    with suppress(msgspec.ValidationError):
                        self._take(row)
                self._offset += sum(map(len, whole))
                self._tail = whole[-1] if whole else self._tail
                if len(whole) < len(lines):
                    break
        self.modified, self._outcome = self.metrics.stat().st_mtime, ""
        with suppress(OSError), self.metrics.with_suffix(".outcome").open(errors="replace") as file:
            self._outcome = file.read(20).strip()
        self.activity = None if self._outcome else activity_of(self.metrics)

    def _forget(self) -> None:
        self.latest, self.series, self.imitated = Update(), Series(), False
        self.checks: dict[tuple[str, Source], Check] = {}  # the latest of each target and kind
        self.cleared: set[str] = set()  # the targets that a check without noise has cleared
        self.digests: set[str] = set()  # of the checkpoints that it has been seen to have
        self._ends: deque[End] = deque(maxlen=RECENT_EPISODES)
        self._target: str | None = None
        self._target_step = 0  # of the last row that named that target
        self._offset, self._tail = 0, b""

    def _take(self, row: Row) -> None:
        if not (type(row.get("step")) is int and 0 <= row["step"] < 2**63):
            return
        if row.get("kind") == "update":
            self.imitated = phase_of(row) == "imitate"
            self._take_update(msgspec.convert(row, Update))
        elif row.get("kind") == "evaluation":
            self._take_check(msgspec.convert(row, Check), source_of(row))
        else:
            return
        self.series.add(row)

    def _take_update(self, update: Update) -> None:
        self.latest = update
        if update.target:
            self._aim(update.target, update.step)
        if self.imitated:  # which makes a new policy at a stroke
            self._ends.clear()
        for x, cleared in zip_longest(update.ends, update.cleared[: len(update.ends)]):
            self._ends.append(End(update.step, x, bool(cleared)))

    def _take_check(self, check: Check, source: Source) -> None:
        self.checks[check.target, source] = check
        if source == Source("fixed") and check.clear_rate == 1:
            self.cleared.add(check.target)
        # An earlier release named the target only in its checks.
        if check.target and not source.group and not self.latest.target:
            self._aim(check.target, check.step)

    def _aim(self, target: str, step: int) -> None:
        """Ends on an earlier target are dropped."""
        while self._target not in (None, target) and self._ends:
            if self._ends[0].step > self._target_step:
                break
            self._ends.popleft()
        self._target, self._target_step = target, step


class Runs:
    """All that are in a folder or under it, but for those that were replaced."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[Path, Run] = {}

    def refresh(self) -> list[Run]:
        known = {}
        for path in self.folder.rglob("*.jsonl"):
            relative = path.relative_to(self.folder)
            if "replaced" not in relative.parts[:-1] and path.is_file():
                name = bytes(relative.with_suffix("")).decode(errors="replace")
                with suppress(OSError):  # it was moved just now
                    (run := self._known.get(path) or Run(path, name)).refresh()
                    known[path] = run
        self._known = known
        # One that has only searched has no rows yet. Another program's file has no checkpoint.
        return [
            run
            for run in known.values()
            if run.latest.step or run.checks or run.live or run.checkpoints
        ]

    def by_key(self, key: str) -> Run | None:
        return next((run for run in self._known.values() if run.key == key), None)
