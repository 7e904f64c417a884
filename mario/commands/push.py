"""`mario push`: evaluate a checkpoint, and upload it with its curve, a video and a model card."""

import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from mario.agent import hub
from mario.agent.hub import require_repository
from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.base.files import require_writable
from mario.commands.evaluate import EvalOptions, play
from mario.commands.options import Count, Loading, require_folder
from mario.envs.make import find_task
from mario.envs.protocols import PROTOCOLS
from mario.training.run_files import metrics_beside

CARD = "README.md"


@dataclass(frozen=True)
class PushOptions(Loading):
    checkpoint: Positional[Annotated[Path, arg(metavar="CHECKPOINT")]]
    """The .pt file. Its curve is drawn from the metrics beside it."""
    repository: Positional[Annotated[str, arg(metavar="USER/REPO")]]
    """It is created if need be."""
    episodes: Count = 100
    """For the card's results, under each protocol."""
    private: bool = False
    """Upload only if it is private, and create it so. Without this, the Hub's default applies."""
    dry_run: bool = False
    """Write the folder, and send nothing."""
    out: Path | None = None
    """That folder. By default checkpoints/hub/USER/REPO."""
    rom: Path | None = None
    """By default the ROM that comes with gym-super-mario-bros."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_repository(self.repository)
        require_folder(self.out)
        if self.out is not None and not self.dry_run:
            raise MarioError("--out is the folder that --dry-run writes. Give both, or neither.")


@dataclass(frozen=True)
class PushResult:
    files: list[str]
    url: str | None = None
    folder: Path | None = None  # of a dry run

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        files = ", ".join(self.files)
        if self.url is None:
            return f"Wrote {files} to {self.folder}. Nothing was sent."
        return f"Uploaded {files} to {self.url}"


def push(options: PushOptions) -> PushResult:
    if options.dry_run:
        folder = options.out or Path("checkpoints/hub", options.repository)
        if (folder / CARD).exists() and not (folder / hub.POLICY).exists():
            raise MarioError(f"{folder} has a {CARD} of its own. Choose another folder with --out.")
        return PushResult([file.name for file in _gather(options, folder)[0]], folder=folder)
    require_extra("hub", "mario push")
    with tempfile.TemporaryDirectory() as name:
        files, steps = _gather(options, Path(name))
        url = hub.upload(options.repository, files, f"Step {steps:,}", options.private)
    return PushResult([file.name for file in files], url)


def _gather(options: PushOptions, folder: Path) -> tuple[list[Path], int]:
    """The files and the run's steps. A checkpoint is written anew, so none can pass for one."""
    from mario.agent import checkpoint
    from mario.commands.model_card import CURVE, VIDEO, model_card
    from mario.training.curve import draw_curve

    stored = checkpoint.read(hub.localised(options.checkpoint))
    task, files = find_task(stored.settings.target), [require_writable(folder / hub.POLICY)]
    checkpoint.write(stored, files[0])

    protocols = [
        each for each in task.protocols if stored.settings.stages or not PROTOCOLS[each].varied
    ]
    results: dict[str, Any] = {}
    filmed = EvalOptions(files[0], rom=options.rom, video=folder / VIDEO)
    for protocol in protocols:
        episodes = 1 if task.deterministic and protocol == "fixed" else options.episodes
        how = replace(filmed, video=None, no_video=True) if results else filmed
        results[protocol] = play(replace(how, protocol=protocol, episodes=episodes))  # type: ignore[arg-type]
    files += [result.video for result in results.values() if result.video]
    if (metrics := metrics_beside(options.checkpoint)).exists():
        draw_curve(metrics, stored.counters.steps, task.name, folder / CURVE)
        files.append(folder / CURVE)
    card = model_card(stored, options.repository, results, [file.name for file in files])
    (folder / CARD).write_text(card, encoding="utf-8")
    return [*files, folder / CARD], stored.counters.steps
