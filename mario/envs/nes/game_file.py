"""Reading a game file: a short TOML that describes a game. docs/games.md has its keys."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from mario.base.errors import MarioError, nearest
from mario.base.files import user_path
from mario.base.text import read_text
from mario.envs.nes.description import (
    MOST_ACTIONS,
    PLAYING_ACTIONS,
    RESERVED,
    Description,
    Place,
    buttons_of,
)
from mario.envs.nes.formulas import FUNCTIONS, Formula, Variables
from mario.nes.console import Button

VERSION = 1
LONGEST_OPENING = 36_000  # frames
MOST_VARIABLES = 256
HELD = re.compile(r"\s*(.*?)\s+([0-9]{1,9})\s*", re.DOTALL)  # as in "right+A 30"


class Number(Struct, forbid_unknown_fields=True):
    address: int
    type: str = "|u1"
    mask: int = -1


class ProgressTable(Struct, forbid_unknown_fields=True):
    x: str
    y: str = "0"
    area: str = "0"
    steady: str = "1"
    forward: str = "right"


class GameFile(Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    sha1: str | list[str] = []
    patch: str | None = None
    state: str | None = None
    opening: list[str] = []
    actions: Annotated[list[str], Meta(min_length=1, max_length=MOST_ACTIONS - 1)] | None = None
    reward: str | None = None
    shaped_reward: str | None = None
    clear: str | None = None
    death: str | None = None
    max_frames: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    variables: Annotated[dict[str, int | str | Number], Meta(max_length=MOST_VARIABLES)] = {}
    progress: ProgressTable | None = None


def read_game_file(path: Path) -> Description:
    try:
        document = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise MarioError(f"{path} is not valid TOML: {error}.") from None
    with _blaming(str(path)):
        return _described(_checked(document), path)


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except MarioError as error:
        raise MarioError(f"{part}: {error}") from None


def _checked(document: dict[str, object]) -> GameFile:
    keys = GameFile.__struct_fields__
    if unknown := [key for key in document if key not in keys]:
        meant = nearest(unknown[0].lower(), keys)
        raise MarioError(f"unknown key {unknown[0]!r}. The nearest valid one is {meant!r}.")
    if document.get("version", VERSION) != VERSION:
        raise MarioError(f"this release reads game files of version {VERSION} only.")
    try:
        return msgspec.convert(document, GameFile)
    except msgspec.ValidationError as error:
        raise MarioError(f"{error}.") from None


def _described(file: GameFile, path: Path) -> Description:
    variables = _variables(file.variables)

    def parsed(key: str, text: str) -> Formula:
        with _blaming(key):
            return variables.parse(text)

    def rule(key: str) -> Formula | None:
        return None if (text := getattr(file, key)) is None else parsed(key, text)

    def beside(name: str | None) -> Path | None:
        return None if name is None else path.parent / user_path(name)

    place = None
    if table := file.progress:
        keys = "x", "y", "area", "steady"
        x, y, area, steady = (parsed(f"progress.{key}", getattr(table, key)) for key in keys)
        with _blaming("progress.forward"):
            place = Place(x, y, area, steady, buttons_of([table.forward]))
    with _blaming("actions"):
        listed = [buttons_of(action.split("+")) for action in file.actions or ()]
    with _blaming("opening"):
        opening = _opening(file.opening)
    sha1s = [file.sha1] if isinstance(file.sha1, str) else file.sha1
    return Description(
        source=path,
        sha1s=tuple(sha1.strip().lower() for sha1 in sha1s),
        patch=beside(file.patch),
        state=beside(file.state),
        opening=opening,
        actions=tuple(dict.fromkeys([Button.NONE, *listed])) if listed else PLAYING_ACTIONS,
        variables=variables,
        reward=rule("reward"),
        shaped_reward=rule("shaped_reward"),
        clear=rule("clear"),
        death=rule("death"),
        max_frames=file.max_frames,
        place=place,
    )


def _variables(table: dict[str, int | str | Number]) -> Variables:
    variables = Variables()
    for name, entry in table.items():
        with _blaming(f"variables.{name if name.isidentifier() else repr(name)}"):
            if (
                name in (*RESERVED, *FUNCTIONS, "ram")
                or name.startswith("_")
                or not name.isidentifier()
            ):
                raise MarioError("a variable can't have this name. Choose another.")
            if name in GameFile.__struct_fields__ and name != "state":
                raise MarioError(f"{name} is not a variable. Move it above [variables].")
            if isinstance(entry, Number):
                variables.formulas[name] = variables.number(entry.address, entry.type, entry.mask)
            elif isinstance(entry, int):
                variables.formulas[name] = variables.byte(entry)
            else:
                variables.define(name, entry)
    return variables


def _opening(entries: list[str]) -> bytes:
    frames = b""
    for entry in entries:
        if not (match := HELD.fullmatch(entry[:100])):
            raise MarioError(f'{entry[:40]!r} is not buttons and frames, such as "right+A 30".')
        if len(frames) + int(match[2]) > LONGEST_OPENING:
            raise MarioError(f"it may have {LONGEST_OPENING:,} frames. Save a state instead.")
        frames += bytes([buttons_of(match[1].split("+"))]) * int(match[2])
    return frames
