"""A route: actions that clear a stage from its true start, as a small JSON file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mario.base.errors import MarioError
from mario.base.files import replacing, require_writable
from mario.base.text import read_text
from mario.envs.make import find_course
from mario.envs.task import NEVER, Emulation, EnvSettings

FORMAT, VERSION = "mario-route", 1


@dataclass(frozen=True)
class Route:
    stage: str
    actions: tuple[int, ...]
    action_set: str = "complex"
    skip: int = 4

    def clears(self, emulator: str = "native", rom: str | Path | None = None) -> bool:
        """Whether replaying it ends in a clear, on its last action."""
        settings = EnvSettings(skip=self.skip, actions=self.action_set, stall_frames=NEVER)
        env = find_course(self.stage).emulators(settings, Emulation(emulator, rom), 1, False)
        env.reset()
        for step, action in enumerate(self.actions, 1):
            *_, info = env.step(np.array([action]))
            if "end" in info:
                return info["end"][0] == "clear" and step == len(self.actions)
        return False

    def in_action_set(self, name: str) -> "Route | None":
        """The same buttons, as that set's actions. None if it lacks some of them."""
        mine, theirs = map(find_course(self.stage).buttons, (self.action_set, name))
        if not {mine[action] for action in self.actions} <= set(theirs):
            return None
        return replace(
            self, actions=tuple(theirs.index(mine[a]) for a in self.actions), action_set=name
        )


def require_room(path: Path) -> Path:
    """Fail now if a route can't be written there, or would take the place of something else."""
    require_writable(path)
    if path.suffix.lower() in (".pt", ".pth"):
        raise MarioError(f"{path} is a checkpoint's name. A route is JSON: name it FILE.json.")
    if path.exists() and path.stat().st_size and not _holds_a_route(path):
        raise MarioError(f"{path} exists and is not a route. Choose another name.")
    return path


def _holds_a_route(path: Path) -> bool:
    try:
        return msgspec.json.decode(read_text(path), type=dict[str, Any]).get("format") == FORMAT
    except (msgspec.DecodeError, MarioError):
        return False


def write(route: Route, path: Path) -> None:
    with replacing(path) as temporary:
        stored = {"format": FORMAT, "version": VERSION} | vars(route)
        temporary.write_bytes(msgspec.json.encode(stored) + b"\n")


def read(path: Path, rom: Path | None = None) -> Route:
    """Only a route that still clears its stage is returned."""
    text = read_text(path)
    try:
        stored = msgspec.json.decode(text, type=dict[str, Any])
        if (stored.get("format"), stored.get("version")) != (FORMAT, VERSION):
            raise MarioError(f"it is not a route of version {VERSION}.")
        route = msgspec.convert(stored, Route)
        if not route.clears(rom=rom):
            raise MarioError(f"replayed from the start, it does not clear {route.stage}.")
    except (msgspec.DecodeError, MarioError) as error:
        raise MarioError(f"{path} can't be used as a route: {error}") from None
    return route
