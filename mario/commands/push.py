"""`mario push`: evaluate a checkpoint, and upload it with its curve, a video and a model card."""

import shutil
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from mario.agent import hub
from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.files import replacing, require_writable, writing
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
        hub.require_name(self.repository)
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
    folder = options.out or Path("checkpoints/hub", options.repository)
    if options.dry_run:
        _require_room(folder)
    else:
        hub.require_repository(options.repository, "mario push")
    with tempfile.TemporaryDirectory() as name:
        files, steps = _gather(options, Path(name))
        names = [file.name for file in files]
        if not options.dry_run:
            url = hub.upload(options.repository, files, f"Step {steps:,}", options.private)
            return PushResult(names, url)
        for file in reversed(files):  # the card first, by which the next dry run knows the rest
            with replacing(folder / file.name) as temporary:
                shutil.copyfile(file, temporary)
    return PushResult(names, folder=folder)


def _require_room(folder: Path) -> None:
    """A dry run replaces only what an earlier one wrote."""
    from mario.commands.model_card import CURVE, VIDEO, is_model_card

    card = require_writable(folder / CARD)
    taken = [name for name in (CARD, hub.POLICY, VIDEO, CURVE) if (folder / name).exists()]
    if taken and not is_model_card(card):
        raise MarioError(f"{folder} has a {taken[0]} of its own. Choose another folder with --out.")


def _gather(options: PushOptions, folder: Path) -> tuple[list[Path], int]:
    """The files and the run's steps. A checkpoint is written anew, so none can pass for one."""
    from mario.agent import checkpoint
    from mario.agent.privacy import without_folders
    from mario.commands.model_card import CURVE, VIDEO, model_card
    from mario.training.curve import draw_curve

    stored = checkpoint.read(hub.localised(options.checkpoint))
    shared, task = without_folders(stored), find_task(stored.settings.target)
    files = [played := folder / hub.POLICY]
    checkpoint.write(shared, played)
    if shared.settings != stored.settings:  # only the full paths lead to its levels here
        say("The uploaded policy names its levels and other files without their folders.")
        checkpoint.write(stored, played := folder / f"local_{hub.POLICY}")

    is_general = stored.settings.evaluation.protocol == "varied"  # one network, for many levels
    protocols = [each for each in task.protocols if is_general or not PROTOCOLS[each].varied]
    results: dict[str, Any] = {}
    filmed = EvalOptions(played, rom=options.rom, video=folder / VIDEO)
    for protocol in protocols:
        episodes = 1 if task.deterministic and protocol == "fixed" else options.episodes
        how = replace(filmed, video=None, no_video=True) if results else filmed
        results[protocol] = play(replace(how, protocol=protocol, episodes=episodes))  # type: ignore[arg-type]
    files += [result.video for result in results.values() if result.video]
    if (metrics := metrics_beside(options.checkpoint)).exists():
        draw_curve(metrics, shared.settings.target, folder / CURVE)
        files.append(folder / CURVE)
    card = model_card(shared, options.repository, results, [file.name for file in files])
    with writing(folder / CARD):
        (folder / CARD).write_text(card, encoding="utf-8")
    return [*files, folder / CARD], stored.counters.steps
