"""`mario export`: write a policy as ONNX, to play without torch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from mario.agent.hub import localised
from mario.base.errors import require_choice
from mario.base.extras import require_extra
from mario.base.files import require_writable
from mario.commands.options import Loading


@dataclass(frozen=True)
class ExportOptions(Loading):
    checkpoint: Positional[Annotated[Path, arg(metavar="CHECKPOINT")]]
    """A .pt file, or hf://USER/REPO."""
    out: Annotated[Path | None, arg(metavar="FILE.onnx")] = None
    """By default the checkpoint's name, in this folder."""


@dataclass(frozen=True)
class ExportResult:
    onnx: Path
    env: dict[str, Any]  # the arguments of mario:Mario-v0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.env.items())
        return f"Wrote {self.onnx}. It plays gymnasium.make('mario:Mario-v0', {arguments})."


def export(options: ExportOptions) -> ExportResult:
    path = Path(options.out or f"{options.checkpoint.stem}.onnx")
    require_choice("format", path.suffix.lower(), (".onnx",))
    require_extra("export", "mario export")
    from mario.agent import checkpoint, export
    from mario.agent.agent import Agent

    agent = Agent.restore(checkpoint.read(localised(options.checkpoint)), device="cpu")
    return ExportResult(path, export.export(agent, require_writable(path)))
