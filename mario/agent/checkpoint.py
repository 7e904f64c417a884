"""The .pt format: tensors and primitives only, so that it loads with `weights_only=True`."""

import io
import pickle
import warnings
import zipfile
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import torch
from torch import Tensor

from mario.agent import migrations, state_dicts
from mario.agent.progress import Command, Counters, Record
from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.config.settings import S, Settings

FORMAT, VERSION = "mario", 5

ZIP_MAGIC = b"PK"
LFS_MAGIC = b"version https://git-lfs"
PICKLE_MAGIC = b"\x80"  # torch's format before 1.6 starts so

T = TypeVar("T")


@dataclass(frozen=True)
class Checkpoint:
    settings: Settings
    weights: dict[str, Tensor]
    counters: Counters = field(default_factory=Counters)
    optimizer: dict[str, Any] | None = None  # a file of weights alone has neither of these
    random_state: Tensor | None = None
    source: Path | None = None  # the file it was read from
    record: Record | None = None  # of these weights, in a run's clear
    rom: str | None = None  # the SHA-1 of the one that it was trained on, if that is known
    history: list[Command] = field(default_factory=list)  # files before version 5 have none
    # Only the recipe and the task know the types of these, and playing the policy needs none.
    recipe_settings: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    scoreboard: dict[str, Any] = field(default_factory=dict)

    def all_settings(self) -> dict[str, Any]:
        """Every setting as plain data, the recipe's included."""
        return self.recipe_settings | asdict(self.settings)

    def settings_as(self, kind: type[S]) -> S:
        """The settings that a recipe has. Any tables that the file lacks get their defaults."""
        names = {each.name for each in fields(kind)}
        stored = {name: part for name, part in self.all_settings().items() if name in names}
        return self.converted(stored, kind)

    def state_as(self, kind: type[T]) -> T:
        return self.converted(self.state, kind)

    def converted(self, part: dict[str, Any], kind: type[T]) -> T:
        try:
            return _converted(part, kind)
        except (KeyError, msgspec.ValidationError) as error:
            raise UnreadableCheckpoint(self.source, _odd_part(error)) from None


class UnreadableCheckpoint(MarioError):
    def __init__(self, path: Path | None, problem: str) -> None:
        super().__init__(f"{path} {problem}. Nothing was changed.")


def _on_cpu(part: Any) -> Any:
    """So that a file from a GPU opens anywhere, in a plain `torch.load` too."""
    if isinstance(part, dict):
        return {key: _on_cpu(each) for key, each in part.items()}
    return part.cpu() if isinstance(part, Tensor) else part


def write(checkpoint: Checkpoint, path: Path) -> None:
    settings = checkpoint.all_settings()
    common = {each.name: settings.pop(each.name) for each in fields(Settings)}
    buffer = io.BytesIO()  # torch turns a full disk into an obscure RuntimeError; Python does not
    torch.save(
        {
            "format": FORMAT,
            "version": VERSION,
            "settings": common,
            "recipe_settings": settings,
            "weights": _on_cpu(checkpoint.weights),
            "counters": asdict(checkpoint.counters),
            "optimizer": _on_cpu(checkpoint.optimizer),
            "random_state": checkpoint.random_state,
            "state": checkpoint.state,
            "scoreboard": checkpoint.scoreboard,
            "history": [asdict(command) for command in checkpoint.history],
            "record": checkpoint.record and asdict(checkpoint.record),
            "rom": checkpoint.rom,
        },
        buffer,
    )
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(buffer.getbuffer())
    except OSError as error:
        raise MarioError(
            f"{path} could not be saved: {error.strerror}. The last good checkpoint is untouched."
        ) from None


def read(path: Path) -> Checkpoint:
    """One of our checkpoints, or a bare `state_dict` of the classic network."""
    try:
        stored = _load(path)
        if isinstance(stored, dict) and stored.get("format") == FORMAT:
            checkpoint = _parse(stored, path)
        else:
            checkpoint = Checkpoint(*state_dicts.convert(stored), source=path)
    except OSError as error:
        raise UnreadableCheckpoint(path, f"can't be opened: {error.strerror}") from None
    except ValueError as problem:
        raise UnreadableCheckpoint(path, str(problem)) from None
    if not all(tensor.isfinite().all() for tensor in checkpoint.weights.values()):
        raise UnreadableCheckpoint(path, "holds weights that are NaN or infinite")
    return checkpoint


def _parse(stored: dict[str, Any], path: Path) -> Checkpoint:
    if stored.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"has format version {stored.get('version')}, and this release reads up to {VERSION}: "
            "upgrade mario-rl"
        )
    try:
        stored = migrations.to_present(stored)
        return Checkpoint(
            _converted(stored["settings"], Settings),
            {name: torch.as_tensor(tensor) for name, tensor in stored["weights"].items()},
            _converted(stored["counters"], Counters),
            stored["optimizer"],
            stored["random_state"],
            path,
            stored["record"] and _converted(stored["record"], Record),
            msgspec.convert(stored["rom"], str | None),
            [_converted(command, Command) for command in stored["history"]],
            *(dict(stored[part]) for part in ("recipe_settings", "state", "scoreboard")),
        )
    except (KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise ValueError(_odd_part(error)) from None


def _odd_part(error: Exception) -> str:
    return f"has a missing or unknown part ({error}). If a later release wrote it, upgrade mario-rl"


def _converted(stored: dict[str, Any], kind: type[T]) -> T:
    """A key that the file lacks was added later, and gets its default. No key is ignored."""
    converted = msgspec.convert(stored, kind)
    _refuse_unknown_keys(stored, converted)
    return converted


def _refuse_unknown_keys(stored: Any, converted: Any) -> None:
    if is_dataclass(converted):
        for key, part in stored.items():
            _refuse_unknown_keys(part, vars(converted)[key])
    elif isinstance(converted, tuple):
        for pair in zip(stored, converted, strict=True):
            _refuse_unknown_keys(*pair)


def _load(path: Path) -> Any:
    """Raises a ValueError that completes the sentence "The file ..."."""
    with path.open("rb") as stream:
        start = stream.read(len(LFS_MAGIC))
    if not start:
        raise ValueError("is empty")
    if start == LFS_MAGIC:
        raise ValueError("is a Git LFS pointer, not the file itself: run `git lfs pull`")
    if other := state_dicts.other_format(path):
        raise ValueError(other)
    if start.startswith(ZIP_MAGIC):
        _check_archive(path)
    elif not start.startswith(PICKLE_MAGIC):
        raise ValueError("is damaged, or is not a PyTorch file")
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
            return torch.load(stream, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ValueError(
            "holds a pickled module or other Python objects, which could run code when loaded: "
            "save `model.state_dict()` instead"
        ) from None
    except Exception:  # torch raises whatever its parser happens to meet
        raise ValueError("is damaged, or is not a PyTorch file of tensors") from None


def _check_archive(path: Path) -> None:
    """torch does not verify the archive's checksums, so it would load a flipped bit."""
    if not zipfile.is_zipfile(path):
        raise ValueError("is cut short and can't be read")
    try:
        with zipfile.ZipFile(path) as archive:
            sound = archive.testzip() is None
    except Exception:  # as varied as the damage
        sound = False
    if not sound:
        raise ValueError("is damaged: its checksums don't match")
