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
from mario.envs.course import CourseTask
from mario.envs.task import Emulation


@dataclass(frozen=True)
class ExportOptions(Loading):
    checkpoint: Positional[Annotated[Path, arg(metavar="CHECKPOINT")]]
    """A .pt file, or hf://USER/REPO."""
    out: Annotated[Path | None, arg(metavar="FILE.onnx")] = None
    """By default the checkpoint's name, in this folder."""
    rom: Path | None = None
    """The game's ROM, if it has moved since the policy was trained."""


@dataclass(frozen=True)
class ExportResult:
    onnx: Path
    env: dict[str, Any]  # the arguments of this environment:
    env_id: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def describe(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.env.items())
        return f"Wrote {self.onnx}. It plays gymnasium.make({self.env_id!r}, {arguments})."


def export(options: ExportOptions) -> ExportResult:
    path = Path(options.out or f"{options.checkpoint.stem}.onnx")
    require_choice("format", path.suffix.lower(), (".onnx",))
    require_extra("export", "mario export")
    from mario.agent import checkpoint, export
    from mario.agent.agent import Agent

    stored = checkpoint.read(localised(options.checkpoint))
    agent = Agent.restore(stored, Emulation(rom=options.rom), "cpu")
    arguments = export.export(agent, require_writable(path))
    assert isinstance(agent.task, CourseTask)
    return ExportResult(path, arguments, agent.task.env_id)
