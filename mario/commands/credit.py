"""The words that say whose policy played: in a result, and in its video."""

from dataclasses import dataclass
from pathlib import Path

from mario.agent import checkpoint
from mario.base.files import short_digest
from mario.commands.choice import Choice
from mario.recipes.finding import SHIPPED_FOLDERS, stage_policies


@dataclass(frozen=True)
class Credit:
    policy: str
    for_video: str  # which may be shared, and so holds no folder's name
    shipped: bool  # whether a shipped policy took any part


def credit(choice: Choice) -> Credit:
    if choice.path.is_dir():
        return _of_each_stage(choice)
    path, shipped = choice.path, _is_shipped(choice.path)
    found = "" if choice.named else " (your run)"
    owner = " (the shipped policy)" if shipped else found
    step = f"at step {checkpoint.read(path).counters.steps:,}"
    shown = str(choice.named or path).replace("hf:/", "hf://")
    digest = short_digest(path)
    return Credit(f"{shown}{owner} {step}", f"{path.name}{owner} {step}, SHA-256 {digest}", shipped)


def _of_each_stage(choice: Choice) -> Credit:
    paths = stage_policies(choice.path, choice.target or "all")
    shipped = [stage for stage, path in paths.items() if _is_shipped(path)]
    if len(shipped) == len(paths):
        return Credit("each stage's shipped policy", "each stage's shipped policy", True)
    rest = f", and the shipped ones for {', '.join(shipped)}" if shipped else ""
    here, anywhere = f"each stage's policy in {choice.path}", "each stage's own policy"
    return Credit(here + rest, anywhere + rest, bool(shipped))


def _is_shipped(path: Path) -> bool:
    return path.parent.resolve() in map(Path.resolve, SHIPPED_FOLDERS)
