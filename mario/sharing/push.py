"""`mario push`: evaluate a checkpoint, and upload it with its curve, a video and a model card."""

import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mario import checkpoint
from mario.envs.make import find_task
from mario.errors import MarioError
from mario.evaluation import EvalResult
from mario.extras import require_extra
from mario.files import require_writable
from mario.options import EvalOptions, PushOptions
from mario.playback import play
from mario.report.plot import draw_curve
from mario.run import metrics_beside
from mario.sharing import hub
from mario.sharing.card import CURVE, VIDEO, model_card

CARD = "README.md"


@dataclass(frozen=True)
class PushResult:
    files: list[str]
    url: str | None = None
    folder: Path | None = None  # of a dry run

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        files = ", ".join(self.files)
        if self.url is None:
            return f"Wrote {files} to {self.folder}. Nothing was sent."
        return f"Uploaded {files} to {self.url}"


def push(options: PushOptions) -> PushResult:
    if options.dry_run:
        folder = options.out or Path("checkpoints/hub", options.repository)
        if (folder / CARD).exists() and not (folder / hub.POLICY).exists():
            raise MarioError(f"{folder} has a {CARD} of its own. Choose another folder with --out.")
        return PushResult([file.name for file in _gather(options, folder)], folder=folder)
    require_extra("hub", "mario push")
    with tempfile.TemporaryDirectory() as name:
        files = _gather(options, Path(name))
        steps = checkpoint.read(files[0]).counters.steps
        url = hub.upload(options.repository, files, f"Step {steps:,}", options.private)
    return PushResult([file.name for file in files], url)


def _gather(options: PushOptions, folder: Path) -> list[Path]:
    """The checkpoint is written anew from what was read, so no other file can pass for it."""
    stored = checkpoint.read(hub.localised(options.checkpoint))
    task, files = find_task(stored.settings.target), [require_writable(folder / hub.POLICY)]
    checkpoint.write(stored, files[0])

    results: dict[str, EvalResult] = {}
    filmed = EvalOptions(files[0], rom=options.rom, video=folder / VIDEO)
    for protocol in task.protocols:
        episodes = 1 if task.has_flag and protocol == "fixed" else options.episodes
        how = replace(filmed, video=None, no_video=True) if results else filmed
        results[protocol] = play(replace(how, protocol=protocol, episodes=episodes))  # type: ignore[arg-type]
    files += [result.video for result in results.values() if result.video]
    if (metrics := metrics_beside(options.checkpoint)).exists():
        draw_curve(metrics, stored.counters.steps, task.name, folder / CURVE)
        files.append(folder / CURVE)
    card = model_card(stored, options.repository, results, [file.name for file in files])
    (folder / CARD).write_text(card, encoding="utf-8")
    return [*files, folder / CARD]
